//! Conformance levels L0 to L5.

use mixprops::ConformanceLevel::{self, *};

use crate::capabilities::{SECRET_READS, allowed_verbs};
use crate::support::*;

const LEVELS: [ConformanceLevel; 6] = [L0, L1, L2, L3, L4, L5];

#[test]
fn a_verb_is_served_only_up_to_the_lower_of_the_services_and_the_namespaces_level() {
    for (of_service, of_namespace) in LEVELS.iter().flat_map(|&a| LEVELS.map(|b| (a, b))) {
        let spec = accounts().conformance_level(of_namespace);
        let daemon = Daemon::build(|service| service.conformance_level(of_service).register(spec));
        let level = of_service.min(of_namespace);
        let verbs = [
            ("set validate", level >= L4),
            ("get list", level >= L1),
            ("watch", level >= L2),
            (SECRET_READS, level >= L1),
            ("describe describe_full", level >= L1),
            ("audit", level >= L5),
            ("audit_all", of_service >= L5),
            ("delete", level >= L4),
        ];
        let expected = verbs
            .iter()
            .filter(|(_, served)| *served)
            .map(|(verbs, _)| *verbs);
        let allowed = allowed_verbs(&daemon.service.as_peer(root()));
        assert_eq!(
            allowed,
            Vec::from_iter(expected).join(" "),
            "{of_service} {of_namespace}"
        );
    }
}

#[test]
fn the_flat_tree_follows_the_services_level_and_reports_it() {
    for level in LEVELS {
        let daemon = Daemon::build(|service| service.conformance_level(level).register(accounts()));
        let reported = daemon.service.get_path("lifecycle.props_level").unwrap();
        assert_eq!(reported, level.to_string().into());
        let peer = daemon.service.as_peer(stranger());
        let reads = [
            peer.get_path("").is_ok(),
            peer.list_paths("").is_ok(),
            peer.describe_path("").is_ok(),
        ];
        assert_eq!(reads, [level >= L1; 3]);
        assert_eq!(
            [peer.watch_path("").is_ok(), peer.watch_all().is_ok()],
            [level >= L2; 2]
        );
    }
}

#[test]
fn the_default_level_is_five() {
    let level = Daemon::start(accounts())
        .service
        .get_path("lifecycle.props_level");
    assert_eq!(level.unwrap(), "L5".into());
}

#[test]
fn the_daemon_writes_a_namespace_whose_level_keeps_it_out_of_service_wide_watches() {
    for level in LEVELS {
        let daemon = Daemon::start(accounts().conformance_level(level));
        let peer = daemon.service.as_peer(root());
        let (mut surface, mut audit) = (peer.watch_all().unwrap(), peer.audit_all().unwrap());
        daemon.put("ann", 1);
        assert_eq!(ready(&mut surface).len(), usize::from(level >= L2));
        assert_eq!(ready(&mut audit).len(), usize::from(level >= L5));
    }
}
