//! What `check` and `status` say of a schema that changes.

use crate::harness::Sandbox;

fn service(settings: &str) -> String {
    format!("service: \"app\"\nnamespaces: {{\n  conf: {{\n    {settings}\n  }}\n}}\n")
}

#[test]
fn check_foretells_what_the_daemon_and_status_then_say() {
    for storage in ["mix", "toml", "sqlite"] {
        let sandbox = Sandbox::new();
        let declare = |name, fields: &str| {
            sandbox.write(
                name,
                service(&format!("storage: {storage}, fields: {{ {fields} }}")),
            );
        };
        declare(
            "new.mix",
            "level: { type: 'enum<info, trace>' }, extra: { type: 'option<u64>' }",
        );
        declare("fewer.mix", "level: { type: 'enum<info, trace>' }");
        declare("old.mix", "level: { type: 'enum<info>' }");
        declare(
            "secret.mix",
            "level: { type: 'enum<info, trace>', secret: true }",
        );
        let daemon = sandbox.serve("new.mix");
        sandbox.run("set app.conf level=trace extra=1").succeeds();
        let check = |file| sandbox.run(&format!("check --json --service {file} --state-dir state"));
        check("fewer.mix").succeeds();
        let refusal = check("secret.mix").exits(1).json();
        assert_eq!(refusal["line"], 4);
        assert_eq!(refusal["hint"], "raise `since_version` above 0.1.0");
        let foretold = check("old.mix").exits(1).json()["message"].to_string();
        assert!(
            foretold.contains("would start broken") && foretold.contains("level: "),
            "{foretold}"
        );
        daemon.stop();

        let status = || sandbox.run("status --json app.conf").json()["namespaces"][0].clone();
        let daemon = sandbox.serve("fewer.mix");
        let served = status();
        assert_eq!(served["state"], "clean");
        assert!(
            served["warnings"][0]
                .as_str()
                .unwrap()
                .starts_with("extra: "),
            "{served}"
        );
        daemon.stop();

        let daemon = sandbox.serve("old.mix");
        let running = status();
        daemon.stop();
        for broken in [running, status()] {
            assert_eq!(broken["state"], "broken");
            assert!(
                broken["message"].to_string().contains("level: "),
                "{broken}"
            );
        }
    }
}
