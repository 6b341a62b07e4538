//! Values and secrets inside fields, and a record file outside the state folder.

use crate::harness::Sandbox;

const SERVICE: &str = r#"
service: "proxyd"
namespaces: { config: {
  PLACE,
  secrets: ["extra.*.key", "server.tls"],
  fields: {
    server: { type: "struct", fields: { port: { type: "u64" }, name: { type: "option<string>" } } },
    upstreams: {
      type: "option<list<struct>>",
      fields: { host: { type: "string" }, token: { type: "option<string>", secret: true } },
    },
    extra: { type: "option<any>" },
  },
} }
"#;

#[test]
fn paths_are_set_shown_masked_and_restored() {
    for (name, place) in [
        ("file", r#"file: "etc/proxyd.toml""#),
        ("sqlite", r#"storage: "sqlite""#),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("proxyd.mix", SERVICE.replace("PLACE", place));
        sandbox.write("etc/proxyd.toml", "[server]\nport = 8\n");
        let daemon = sandbox.serve("proxyd.mix");
        let secrets = r#"{"upstreams": [{"host": "a", "token": "hunter2-a"}], "extra": {"x": {"key": "hunter2-x"}}}"#;
        sandbox
            .run_quietly("set proxyd.config server.port=80")
            .succeeds();
        sandbox.write("body.json", secrets);
        let mut told = String::new();
        for command in [
            "set proxyd.config --body body.json",
            "set proxyd.config server.port=81 server.name=007 upstreams.0.host=b 'extra.\"y.z\"=[1]'",
            "set proxyd.config --unset upstreams[0].token --unset extra.x.key",
            "set proxyd.config server.port=many",
            "set proxyd.config upstreams[0].token=***",
            "restore proxyd.config --before 5",
            "restore proxyd.config --before 4",
            "get proxyd.config",
            "log proxyd.config",
            "status",
        ] {
            told += &sandbox.run(command).to_string();
        }
        told += &sandbox.run_quietly("log proxyd.config --json").stdout;
        told += &sandbox
            .run_quietly("export proxyd.config")
            .succeeds()
            .stdout;
        let whole = sandbox.run_quietly("export proxyd.config --secrets --json");
        assert_eq!(whole.json()["upstreams"][0]["token"], "hunter2-a");
        told += &daemon.stop().stderr;
        assert!(!told.contains("hunter2"), "{told}");
        let _daemon = sandbox.serve("proxyd.mix");
        let named = sandbox
            .run_quietly("get proxyd.config --fields upstreams.*.token,extra")
            .stdout;
        assert!(
            named.contains("hunter2-a") && !named.contains("hunter2-x"),
            "{named}"
        );
        sandbox.snapshot(&format!("nested_{name}"));
    }
}
