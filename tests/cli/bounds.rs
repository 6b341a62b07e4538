//! However much is wrong, a report is short, and says how much it leaves out.

use serde_json::{Value, json};

use crate::harness::Sandbox;

const SERVICE: &str = r#"
service: "svc",
namespaces: { p: { key: "k", fields: {
  k: { type: "string" },
  m: { type: "map<string,list<u64>>", default: {} },
} } },
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("service.mix", SERVICE);
    sandbox
}

/// How many faults a report lists, and how many it stands for.
fn counts(report: &[Value]) -> (usize, usize) {
    let (tally, listed) = report.split_last().unwrap();
    assert!(listed.iter().all(|it| it["omitted"].is_null()));
    let omitted = tally["omitted"].as_u64().unwrap() as usize;
    (listed.len(), listed.len() + omitted)
}

#[test]
fn check_lists_the_first_errors_of_a_file_and_counts_the_rest() {
    let sandbox = sandbox();
    let wrong_types = format!("[{}]", "true, ".repeat(150));
    let misreads = format!("[{}]", "1.000, ".repeat(150));
    for items in [wrong_types, misreads] {
        for (name, sign, end) in [("p.mix", ":", ","), ("p.toml", " =", "")] {
            let line = |n| format!("r{n}{sign} {{ m{sign} {{ a{sign} {items} }} }}{end}\n");
            sandbox.write(name, String::from_iter((0..20).map(line)));
            let check = format!("check {name} --namespace svc.p --service service.mix --json");
            let report = sandbox.run_quietly(&check).exits(1).json_lines();
            assert_eq!(counts(&report), (100, 3000), "{name}");
            assert!(report.iter().all(|it| it["line"] == 1), "{name}");
        }
    }
}

#[test]
fn a_refusal_is_smaller_than_its_request() {
    let sandbox = sandbox();
    let _daemon = sandbox.serve("service.mix");
    let body = json!({ "m": { "k".repeat(30_000): vec!["x"; 1000] } }).to_string();
    for verb in ["validate", "set"] {
        let run = sandbox.pipe(&body, &format!("{verb} svc.p a --body - --json"));
        assert!(run.to_string().len() < 10_000, "{verb}");
        let reply = run.exits(1).json();
        assert_eq!(
            counts(reply["validation_errors"].as_array().unwrap()).1,
            1000
        );
    }
}

#[test]
fn the_other_reports_are_cut_too() {
    let sandbox = sandbox();
    let many = |line: fn(usize) -> String| String::from_iter((0..500).map(line));
    sandbox.write("nils.mix", many(|n| format!("a{n}: nil,\n")));
    sandbox.write("infinite.toml", many(|n| format!("a{n} = inf\n")));
    sandbox.write("broken.toml", many(|n| format!("a{n} = word\n")));
    sandbox.write("odd.mix", many(|n| format!("a{n}: 1,\n")) + SERVICE);
    for (command, ending) in [
        ("convert nils.mix --to toml", "and 400 more"),
        ("convert infinite.toml --to json", "and 400 more"),
        ("check --service odd.mix", "and 400 more"),
        ("check broken.toml", "stopped here, after 100 errors"),
    ] {
        let said = sandbox.run_quietly(command).exits(1).to_string();
        assert!(
            said.contains(ending) && said.lines().count() < 210,
            "{said}"
        );
    }
}
