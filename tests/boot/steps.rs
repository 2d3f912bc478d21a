//! Setup, start, readiness and verify.

use serde_json::{Value, json};

use super::{assert_nothing_left, booting, fails, passes};

#[test]
fn a_node_service_is_set_up_awaited_probed_and_torn_down() {
    let project = booting(
        r#"
        setup = 'echo setup >> $OUT/requests'
        start = 'WARM_UP=2 node service.js'
        teardown = 'node -e "fetch(process.argv[1])" $GATE_BOOT_URL/bye'
        routes = [
          { path = '/items?q=a b', expect = 'GET' },
          { path = '/items', method = 'post', headers = { x-key = 'k' }, body = { a = 1 }, expect = 'POST application/json k {"a":1}' },
          { path = '/items', method = 'PUT', body = 'as it is', expect = 'undefined as it is' },
          { path = '/status/404', method = 'HEAD', status = [404, 410] },
        ]"#,
    );
    let task = passes(&project);
    assert_eq!(task["reason"], Value::Null);
    assert_eq!(
        project.out("requests").lines().collect::<Vec<_>>().join(", "),
        "setup, GET /healthz, GET /healthz, GET /healthz, GET /items?q=a%20b, POST /items, PUT /items, \
         HEAD /status/404, GET /bye"
    );
    assert_nothing_left(&project);
}

#[test]
fn a_python_service_on_a_given_port_need_announce_nothing() {
    let project = booting(
        r#"
        start = 'echo $$ > $OUT/pid; exec python3 -m http.server --bind 127.0.0.1 $APP_PORT'
        port_env = 'APP_PORT'
        ready = '/'
        routes = [{ path = '/gate.toml', expect = '[stage.with]' }, { path = '/absent', status = 404 }]"#,
    );
    let task = passes(&project);
    assert_eq!((&task["reason"], &task["class"]), (&json!("teardown_skipped"), &json!("advisory")));
    assert_nothing_left(&project);
}

#[test]
fn start_may_leave_the_server_behind() {
    for start in ["node service.js &", "node daemon.js"] {
        let project = booting(&format!("start = '{start}'\nroutes = [{{ path = '/a' }}]"));
        passes(&project);
        assert_nothing_left(&project);
    }
}

#[test]
fn every_route_is_probed_once_and_reported() {
    let paths = ["/status/500", "/redirect", "/garbage", "/cut", "/fine"];
    let routes = paths.map(|path| format!("{{ path = '{path}' }}")).join(", ");
    let project = booting(&format!(
        "start = 'node service.js'\nroutes = [{routes}, {{ path = '/a', expect = 'absent' }}]"
    ));
    let task = fails(&project, "health_check_failed").says("redirects are not followed").task("boot");
    assert_eq!(task["class"], "code_defect");
    let passed: Vec<_> =
        task["data"]["routes"].as_array().unwrap().iter().map(|it| it["passed"] == true).collect();
    assert_eq!(passed, [false, false, false, false, true, false]);
    assert_eq!(project.out("requests").lines().count(), 7);
    assert_nothing_left(&project);
}

#[test]
fn an_answer_that_never_ends_fails_its_route() {
    let project = booting("start = 'node service.js'\nroutes = [{ path = '/endless' }, { path = '/fine' }]");
    fails(&project, "health_check_failed").says("GET /endless did not answer within 5").says("1 of 2 routes");
}

#[test]
fn a_failed_setup_starts_nothing_and_is_torn_down() {
    for (setup, timeout) in [("exit 3", "5m"), ("sleep 300", "2s")] {
        let project = booting(&format!(
            "setup = '{setup}'\nstart = 'node service.js'\nteardown = 'echo done > $OUT/teardown'\nstep_timeout = '{timeout}'"
        ));
        assert_eq!(fails(&project, "fixture_setup_failed").task("boot")["class"], "infra_blocked");
        assert_eq!((project.out("pid"), project.out("teardown")), (String::new(), "done\n".to_owned()));
    }
}

#[test]
fn what_setup_leaves_running_lasts_until_the_end() {
    let project = booting(
        "setup = ['sleep 300 & echo $! > $OUT/helper', 'cp $OUT/helper $OUT/pid']\nstart = 'node service.js'\n\
         teardown = 'kill -0 $(cat $OUT/helper)'",
    );
    passes(&project);
    assert_nothing_left(&project);
}

#[test]
fn a_start_that_ends_without_a_url_fails() {
    fails(&booting("start = 'echo no database >&2; exit 4'"), "boot_failed")
        .says("code 4")
        .says("no database");
    fails(&booting("start = 'echo hello'"), "boot_failed").says("without announcing a URL");
}

#[test]
fn silent_or_endless_output_fails_at_the_timeout() {
    let project = booting("start = 'echo $$ >> $OUT/pid; exec $SERVER'\nstep_timeout = '500ms'");
    for command in ["sleep 300", "yes", "cat /dev/zero"] {
        fails(&project.env("SERVER", command), "boot_failed_not_ready").says("announced no URL");
    }
    assert_nothing_left(&project);
}

#[test]
fn only_200_is_ready() {
    let project = booting("start = 'node service.js'\nready = '/status/204'\nstep_timeout = '4s'");
    fails(&project, "boot_failed_not_ready").says("it last answered 204");
    assert_nothing_left(&project);
}

#[test]
fn a_server_that_dies_ends_the_wait() {
    for with in [
        "start = 'DIE=7 node service.js'",
        "start = 'DIE=0 node daemon.js'",
        "start = 'DIE=7 node service.js & sleep 300'",
    ] {
        // Its first request comes only after the announcement was read.
        fails(&booting(&format!("{with}\nstep_timeout = '5m'")), "boot_failed").says("before it was ready");
    }
    let unannounced = "start = 'DIE=7 node service.js &'\nport_env = 'PORT'\nstep_timeout = '5m'";
    fails(&booting(unannounced), "boot_failed").says("ended in the background");
}

#[test]
fn bad_options_are_refused_before_anything_starts() {
    for (option, complaint) in [
        ("step_timeout = '5m 1s'", "at most 5 minutes"),
        ("routes = [{ path = 'api' }]", "must start with `/`"),
        ("ready = '@127.0.0.2/'", "must start with `/`"),
        ("routes = [{ path = '/', status = 42 }]", "100 to 599"),
        ("routes = [{ path = '/', headers = { a = \"b\\r\\nc: d\" } }]", "HTTP does not allow"),
        ("routes = [{ path = '/', expect = '' }]", "in every answer"),
        ("allow_hosts = ['http://db:80']", "is not a host"),
        ("port_env = '$PORT'", "environment variable"),
    ] {
        let project = booting(&format!("setup = 'echo ran > $OUT/setup'\nstart = 'true'\n{option}"));
        project.gate("run").exits(2).says(complaint).says("gate.toml:7");
        assert_eq!(project.out("setup"), "");
    }
}
