//! A line that says what a long command is doing. Only a terminal gets it, and quick work none.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::output::escaped;

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Shows the present step and the time so far on standard error. Drop it before printing anything.
pub(crate) struct Progress(Option<(Sender<String>, JoinHandle<()>)>);

impl Progress {
    /// Begins with a step such as "Reading the records", short enough for one line.
    pub(crate) fn start(step: impl ToString) -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if io::stderr().is_terminal() && !is_dumb {
            Self::on(io::stderr(), step.to_string())
        } else {
            Self(None)
        }
    }

    /// Goes on to another step.
    pub(crate) fn step(&self, step: impl ToString) {
        if let Some((steps, _)) = &self.0 {
            // The work goes on whether or not it can be shown.
            let _ = steps.send(step.to_string());
        }
    }

    fn on(mut terminal: impl Write + Send + 'static, mut step: String) -> Self {
        let (sender, steps) = mpsc::channel();
        let draw = move || {
            let (start, mut has_drawn) = (Instant::now(), false);
            loop {
                match steps.recv_timeout(TICK) {
                    Ok(next) => step = next,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                if start.elapsed() >= PATIENCE {
                    let (step, seconds) = (escaped(&step), start.elapsed().as_secs_f32());
                    let line = format!("{CLEAR_LINE}{step}... {seconds:.1} s");
                    has_drawn |= terminal.write_all(line.as_bytes()).is_ok();
                }
            }
            if has_drawn {
                let _ = terminal.write_all(CLEAR_LINE.as_bytes());
            }
        };
        let drawer = thread::Builder::new().spawn(draw).ok();
        Self(drawer.map(|drawer| (sender, drawer)))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((steps, drawer)) = self.0.take() {
            drop(steps);
            let _ = drawer.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn long_work_shows_its_latest_step_and_leaves_no_trace() {
        let (mut screen, terminal) = io::pipe().unwrap();
        let progress = Progress::on(terminal, "Reading".to_owned());
        progress.step("Writing\x07");
        let mut shown = Vec::new();
        while !shown.ends_with(b"Writing\\u{7}... ") {
            let mut byte = [0];
            screen.read_exact(&mut byte).unwrap();
            shown.extend(byte);
        }
        drop(progress);
        screen.read_to_end(&mut shown).unwrap();
        assert!(shown.ends_with(format!(" s{CLEAR_LINE}").as_bytes()));
    }
}
