//! How a struct is read from a namespace that another struct declared.

use mixprops::{ErrorCode, Property};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::handle::{Rig, Side, on_both_sides};
use super::{Account, Quota, account, with_accounts};

on_both_sides!(
    reads_fill_in_defaults_and_include_secrets,
    a_secret_inside_a_field_is_read_and_outlives_an_update,
    a_struct_sees_only_its_own_fields_with_the_daemons_defaults,
    a_default_that_only_the_struct_has_is_not_used,
    a_struct_that_does_not_fit_the_namespace_gets_no_handle,
    a_missing_namespace_is_not_taken_for_a_missing_record,
    the_errors_of_a_structs_own_code_quote_no_secret,
);

fn reads_fill_in_defaults_and_include_secrets(side: Side) {
    let rig = with_accounts(side, "bob: {}\nann: { password: \"hunter2\" }\n");
    let accounts = rig.handle::<Account>();
    let mut ann = account("ann");
    ann.password = Some("hunter2".into());
    assert_eq!(accounts.get("ann").unwrap().as_ref(), Some(&ann));
    assert_eq!(accounts.get("cy").unwrap(), None);
    assert_eq!(accounts.list().unwrap(), [ann, account("bob")]);
}

fn a_secret_inside_a_field_is_read_and_outlives_an_update(side: Side) {
    #[derive(Property, Serialize, Deserialize)]
    struct Proxy {
        upstreams: Vec<Upstream>,
    }
    #[derive(Property, Serialize, Deserialize)]
    struct Upstream {
        host: String,
        #[property(secret)]
        token: String,
        salt: String,
    }
    let spec = Proxy::spec("records").secret("upstreams.*.salt");
    let text = r#"upstreams: [{ host: "a", token: "hunter2", salt: "pepper" }]"#;
    let rig = Rig::new(side, spec, text);
    let proxy = rig.handle::<Proxy>();
    proxy
        .update("", |it| it.upstreams[0].host.push('b'))
        .unwrap();
    let Upstream { host, token, salt } = &proxy.get("").unwrap().unwrap().upstreams[0];
    assert_eq!([host, token, salt], ["ab", "hunter2", "pepper"]);
}

fn a_struct_sees_only_its_own_fields_with_the_daemons_defaults(side: Side) {
    let rig = with_accounts(side, "ann: { enabled: false }\n");
    let ann = rig.handle::<Quota>().get("ann").unwrap();
    assert_eq!(ann.unwrap().quota_mb, 500);
}

fn a_default_that_only_the_struct_has_is_not_used(side: Side) {
    #[derive(Property, Serialize, Deserialize)]
    struct Declared {
        limit: Option<u64>,
    }
    #[derive(Property, Serialize, Deserialize)]
    struct Assumed {
        #[property(default = 9)]
        limit: Option<u64>,
    }
    let rig = Rig::new(side, Declared::spec("records"), "");
    rig.rival().set(&Declared { limit: None }).unwrap();
    let read = rig.handle::<Assumed>().get("").unwrap();
    assert_eq!(read.unwrap().limit, None);
}

fn a_struct_that_does_not_fit_the_namespace_gets_no_handle(side: Side) {
    #[derive(Property, Serialize, Deserialize)]
    struct Keyless {
        quota_mb: u32,
    }
    let rig = Rig::new(side, Quota::spec("records"), "");
    let wider = rig.open::<Account>("records").err().unwrap();
    assert!(wider.to_string().contains("enabled"), "{wider}");
    let keyless = rig.open::<Keyless>("records").err().unwrap();
    assert!(keyless.to_string().contains("primary key"), "{keyless}");
}

fn a_missing_namespace_is_not_taken_for_a_missing_record(side: Side) {
    let refusal = with_accounts(side, "").open::<Account>("nowhere").err();
    assert_eq!(refusal.unwrap().code(), ErrorCode::NotFound);
}

fn the_errors_of_a_structs_own_code_quote_no_secret(side: Side) {
    #[derive(Debug, Property, Serialize, Deserialize)]
    struct Login {
        #[property(primary_key)]
        name: String,
        #[property(type = "string")]
        #[serde(serialize_with = "never_write", deserialize_with = "never_read")]
        password: Option<String>,
    }
    fn never_write<S: Serializer>(text: &Option<String>, _: S) -> Result<S::Ok, S::Error> {
        Err(ser::Error::custom(format!("{text:?} is weak")))
    }
    fn never_read<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
        let text = String::deserialize(from)?;
        Err(de::Error::custom(format!("{text} is weak")))
    }
    let rig = with_accounts(side, "ann: { password: \"hunter2\" }\n");
    let logins = rig.handle::<Login>();
    let unread = logins.get("ann").unwrap_err().to_string();
    let expected = "the record \"ann\" does not fit the struct: password: … is weak";
    assert_eq!(unread, expected);

    let (name, password) = ("ann".into(), Some("hunter3".into()));
    let unwritten = logins.set(&Login { name, password }).unwrap_err();
    let text = unwritten.to_string();
    assert!(text.contains("password") && !text.contains("hunter3"));
}
