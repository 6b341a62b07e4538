//! Turns the manual's Rust blocks into doctests. `lib.rs` explains the fences.

use std::path::Path;
use std::{env, fs, io};

/// A Rust block, with those that continue it.
struct Example {
    line: usize,
    fence: String,
    code: String,
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=..");
    println!("cargo::rerun-if-changed=../../README.md");
    let mut doctests = String::new();
    for entry in fs::read_dir("..")?.chain(fs::read_dir("../..")?) {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(page) = name.strip_suffix(".md") else {
            continue;
        };
        let page = page.to_lowercase().replace(['-', '.'], "_");
        for example in examples(&fs::read_to_string(&path)?) {
            let (text, line) = (doctest(&example), example.line);
            doctests += &format!("#[doc = {text:?}]\nmod {page}_line_{line} {{}}\n");
        }
    }
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&folder).join("examples.rs"), doctests)
}

fn examples(page: &str) -> Vec<Example> {
    let (mut examples, mut pending) = (Vec::<Example>::new(), String::new());
    let mut lines = page.lines().zip(1..);
    while let Some((text, line)) = lines.next() {
        let Some(fence) = text.trim_start().strip_prefix("```") else {
            continue;
        };
        let block = lines.by_ref().take_while(|(text, _)| text.trim() != "```");
        let block: String = block.flat_map(|(text, _)| [text, "\n"]).collect();
        if let Some((_, path)) = fence.split_once(" file=") {
            pending += &format!("write_file({path:?}, {block:?})?;\n");
        } else if fence.starts_with("rust") {
            let code = std::mem::take(&mut pending) + &block;
            match examples.last_mut() {
                Some(last) if fence == "rust,continued" => last.code += &code,
                _ => examples.push(Example {
                    line,
                    fence: fence.to_owned(),
                    code,
                }),
            }
        }
    }
    examples
}

fn doctest(Example { fence, code, .. }: &Example) -> String {
    let run_main = match code.contains("fn main(") {
        true => {
            "assert_eq!(std::process::Termination::report(main()), std::process::ExitCode::SUCCESS);"
        }
        false => "",
    };
    format!(
        "```{fence}
fn write_file(path: &str, text: &str) -> std::io::Result<()> {{
    std::fs::create_dir_all(std::path::Path::new(path).parent().unwrap())?;
    std::fs::write(path, text)
}}
fn main() -> Result<(), Box<dyn std::error::Error>> {{
    let folder = tempfile::tempdir()?;
    std::env::set_current_dir(&folder)?;
    {{
{code}
{run_main}
    }}
    Ok(())
}}
```"
    )
}
