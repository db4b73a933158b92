//! The three lists of rules, and the capabilities that the host answers.

use brine_value::{Value, map};

use super::harness::Probe;

#[tokio::test]
async fn a_refusal_names_each_list_that_lacks_the_rule() {
    let fixes = [
        "It does not request that: add 'pillar:key' to its requests",
        "That is not granted: brine module grant probe 'pillar:key' --target web1",
        "This minion's cap forbids that: add 'pillar:key' to `module_cap` in the minion's config",
    ];
    for combination in 0..8 {
        let lacks = |list: usize| combination & (1 << list) != 0;
        let rule = |list| {
            if lacks(list) { "pillar:app" } else { "pillar:key" }
        };
        let rules = |list| vec![rule(list).parse().unwrap()];
        let mut probe = Probe::granted(&[rule(1)]).requesting(rules(0));
        probe.cap = Some(rules(2));

        let mut lines = vec!["module probe may not read key in the pillar."];
        lines.extend((0..3).filter(|list| lacks(*list)).map(|list| fixes[list]));
        let expected = match combination {
            0 => Ok("hush".into()),
            _ => Err(lines.join("\n")),
        };
        let outcome = probe.call("pillar", map! { "key" => "key" }).await;
        assert_eq!(outcome.map(|it| it.value).map_err(|it| it.to_string()), expected);
        assert_eq!(probe.host.asked.lock().unwrap().is_empty(), combination != 0);
    }
}

#[tokio::test]
async fn a_module_can_handle_a_refusal() {
    let probe = Probe::granted(&["read:@/in"]);
    let kind = |path| probe.value("try_read", map! { "path" => path });
    assert_eq!(kind("@/out").await, "Denied".into());
    assert_eq!(kind("@/in").await, "NotFound".into());
}

#[tokio::test]
async fn facts_are_granted_by_scope_and_key() {
    let probe = Probe::granted(&["pillar:app:port"]);
    let key = |key| map! { "key" => key };
    assert_eq!(probe.value("pillar", key("app:port")).await, 80.into());
    assert_eq!(probe.value("pillar", key("app:port:none")).await, Value::Null);
    let app = probe.needs("pillar:app", "pillar", key("app")).await;
    assert_eq!(app.get("from"), Some(&"pillar".into()));
    let all = probe.needs("pillar:*", "pillar", key("")).await;
    assert_eq!(all.get("key"), Some(&"hush".into()));
    assert_eq!(probe.needs("grains:app:from", "grain", key("app:from")).await, "grains".into());
    assert_eq!(probe.needs("config:app:from", "config", key("app:from")).await, "config".into());
}

#[tokio::test]
async fn a_key_is_bounded_so_that_its_rule_can_be_written() {
    let probe = Probe::granted(&[]);
    let stars = |count| map! { "key" => "*".repeat(count) };
    let rule = format!("pillar:{}", "[*]".repeat(1024));
    assert_eq!(probe.needs(&rule, "pillar", stars(1024)).await, Value::Null);
    assert!(probe.error("pillar", stars(1025)).await.ends_with("at most 1024 bytes"));
}

#[tokio::test]
async fn calling_a_more_powerful_module_needs_a_rule() {
    let probe = Probe::granted(&["call:test.*"]);
    probe.put("@/secret", "hush");
    let read = map! { "function" => "probe.read", "args" => vec![probe.expand("@/secret")] };
    assert_eq!(probe.needs("call:probe.read", "call", read).await, "hush".into());

    let echo = map! { "function" => "test.arg", "args" => vec![1, 2] };
    let reply = probe.call("call", echo).await.unwrap();
    assert_eq!((reply.value, reply.retcode), (vec![1, 2].into(), 3));
}

#[tokio::test]
async fn served_files_are_granted_by_path() {
    let probe = Probe::granted(&["fileserver:app/*"]);
    probe.put("@/copy", "served");
    *probe.host.served_file.lock().unwrap() = probe.path("@/copy");
    let served = |action, path| map! { "action" => action, "path" => path };
    let answers = [
        ("read", Value::from("served")),
        ("describe", 6.into()),
        ("cache", probe.expand("@/copy").into()),
    ];
    for (action, answer) in answers {
        let other = served(action, "keys/b.pem");
        assert_eq!(probe.needs("fileserver:keys/b.pem", "served", other).await, answer);
        let escaping = probe.error("served", served(action, "app/../keys/b.pem")).await;
        assert_eq!(escaping, "a salt:// path cannot contain ..");
    }
    assert_eq!(probe.value("served", served("list", "")).await, vec!["app/a.conf"].into());
    let all = Probe::granted(&[]).needs("fileserver:*", "served", served("list", "")).await;
    assert_eq!(all, vec!["app/a.conf", "keys/b.pem"].into());
}

#[tokio::test]
async fn each_of_the_minions_services_needs_its_rule() {
    let probe = Probe::granted(&[]);
    let services = [
        ("jobs", "minion:jobs", Value::from(vec!["1"])),
        ("kill", "minion:kill", true.into()),
        ("refresh", "minion:refresh", true.into()),
        ("set-grains", "minion:set-grains", true.into()),
        ("modules", "minion:modules", vec!["probe"].into()),
        ("manifest", "minion:modules", "probe".into()),
    ];
    for (name, rule, answer) in services {
        assert_eq!(probe.needs(rule, "service", map! { "name" => name }).await, answer);
    }
    let asked = ["kill 1", "refresh Stale::Pillar", "set probed 1", "probe"];
    assert_eq!(*probe.host.asked.lock().unwrap(), asked);
}
