use std::time::Duration;

use brine_sdk::device::Credential;

use super::{HANG_UP, PAUSE, Scene, line};
use crate::terminal::MAX_OUTPUT_BYTES;
use crate::{Fault, Shell, statements};

const BANNER: &str = "##########\r\nadmin>\r\nAre you allowed here?\r\nsw2#\r\n\r\n";

#[test]
fn output_is_the_same_however_it_arrives() {
    let lines = [
        ("plain", "plain"),
        ("\x1b[1;32mgrün\x1b[0m", "grün"),
        ("\x1b]0;title\x07\x1b(Btitled", "titled"),
        ("sw1#show clock", "sw1#show clock"),
        ("sw1#", "sw1#"),
        ("%SYS-5-CONFIG_I: by sw1#", "%SYS-5-CONFIG_I: by sw1#"),
        ("10%\r100%", "100%"),
        ("ü\x08u\0", "u"),
        ("Really? [confirm]", "Really? [confirm]"),
        ("--More-- or less", "--More-- or less"),
        ("", ""),
    ];
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut sent, mut expected) = (String::from("show it\r\n"), String::new());
        for _ in 0..random.usize(..12) {
            let (raw, clean) = random.choice(lines).unwrap();
            sent += &format!("{raw}\r\n");
            expected += &format!("{clean}\n");
        }
        let turns = [("show it\n", &*(sent + "sw1#")), ("next\n", "next\r\nown\r\nsw1#")];
        let scene = Scene::new(seed, &format!("{BANNER}sw1#"), &turns);
        let mut shell = scene.shell();
        assert_eq!(shell.run(&line("show it")), Ok(expected), "seed {seed}");
        assert_eq!(shell.run(&line("next")).unwrap(), "own\n");
    }
}

#[test]
fn noise_never_panics() {
    let pieces =
        ["\x1b", "[", "]", "\r", "\n", "\x08", "é", "sw1", "#", "(", ")", "%A-1-B:", " ", "?"];
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let noise: String = (0..40).map(|_| random.choice(pieces).unwrap()).collect();
        let scene =
            Scene::new(seed, "sw1#", &[("x\n", &format!("x\r\n{noise}\r\n\r\nend\r\nsw1#"))]);
        assert!(scene.shell().run(&line("x")).unwrap().ends_with("end\n"), "seed {seed}");
    }
}

#[test]
fn a_pager_is_paged_and_leaves_no_trace() {
    let erased =
        format!("{0}{1}{0}two\r\n\x1b[7m--More--\x1b[m", "\x08".repeat(10), " ".repeat(10));
    for seed in 0..8 {
        let turns = [
            ("show\n", "show\r\none\r\n --More-- "),
            (" ", &erased),
            (" ", "\r\x1b[Kthree\r\n<--- More --->"),
            (" ", "\r              \rfour\r\nsw1#"),
        ];
        let scene = Scene::new(seed, "sw1#", &turns);
        assert_eq!(scene.shell().run(&line("show")).unwrap(), "one\ntwo\nthree\nfour\n");
    }
}

#[test]
fn log_messages_neither_hide_the_prompt_nor_reach_the_next_command() {
    let log = "*Mar  1 00:01:02: %LINK-3-UPDOWN: Gi0/1 is down\r\n";
    for after_prompt in [log.to_owned(), format!("\r\n{log}{log}")] {
        let turns = [
            ("a\n", &*format!("a\r\nfirst\r\nsw1#{after_prompt}")),
            ("b\n", &format!("{log}sw1#b\r\nsecond\r\nsw1#")),
        ];
        let scene = Scene::new(2, "sw1#", &turns);
        let mut shell = scene.shell();
        assert_eq!(shell.run(&line("a")).unwrap(), "first\n");
        assert_eq!(shell.run(&line("b")).unwrap(), "second\n");
    }
}

#[test]
fn the_rest_of_an_answer_that_stalled_at_a_false_prompt_is_not_the_next_one() {
    let turns = [
        ("a\n", &*format!("a\r\nsw1#{PAUSE}{PAUSE} was typed\r\nlate\r\nsw1#")),
        ("b\n", "b\r\nown\r\nsw1#"),
    ];
    let scene = Scene::new(1, "sw1#", &turns);
    let mut shell = scene.shell();
    shell.run(&line("a")).unwrap();
    assert_eq!(shell.run(&line("b")).unwrap(), "own\n");
}

#[test]
fn a_question_gets_no_answer_and_the_next_command_a_new_session() {
    for question in ["Proceed with reload? [confirm]", "Destination filename [x]? ", "Sure (y/n) "]
    {
        let turns = [("reload\n", &*format!("reload\r\n{question}")), ("b\n", "b\r\nown\r\nsw1#")];
        let scene = Scene::new(0, "sw1#", &turns);
        let mut shell = scene.shell();
        let asked = Fault::Asked { command: "reload".into(), question: question.trim().into() };
        assert_eq!(shell.run(&line("reload")), Err(asked));
        assert_eq!(scene.heard(), ["reload\n"]);
        assert_eq!(shell.run(&line("b")).unwrap(), "own\n");
    }
}

#[test]
fn configuration_follows_a_shortened_or_new_name_and_stops_at_a_rejected_line() {
    let turns = [
        ("configure\n", "configure\r\na-very-long(config)#"),
        ("hostname b\n", "hostname b\r\nb(config)#"),
        ("banner motd ~\n", "banner motd ~\r\nEnter TEXT message.  End with '~'.\r\n"),
        ("why? ^\nb#\n~\n", "why? ^\r\nb#\r\n~\r\nb(config)#"),
        ("exit\n", "exit\r\nb#"),
        ("configure\n", "configure\r\nb(config)#"),
        ("alias why\x16?\n", "alias why?\r\n%Warning: odd\r\n%SYS-5-X: y\r\nb(config)#"),
        ("vlna 3\n", "vlna 3\r\n  ^\r\n% Invalid input\r\n\r\nb(config)#"),
        ("end\n", "end\r\nb#"),
    ];
    let text = "hostname b\nbanner motd ^C\nwhy? ^\nb#\n^C\nexit\nalias why?\nvlna 3\nvlan 4";
    for seed in 0..8 {
        let scene = Scene::new(seed, "a-very-long-name#", &turns);
        let fault = scene.shell().configure(&line("configure"), &statements(text).unwrap());
        assert_eq!(fault.unwrap_err().to_string(), "the device rejected 'vlna 3': % Invalid input");
        assert_eq!(scene.heard().len(), turns.len());
    }
}

#[test]
fn the_text_of_a_rejected_banner_is_not_typed() {
    let turns = [
        ("configure\n", "configure\r\nsw1(config)#"),
        ("banner mtod\n", "banner mtod\r\n% Invalid input\r\nsw1(config)#"),
        ("end\n", "end\r\nsw1#"),
    ];
    let scene = Scene::new(3, "sw1#", &turns);
    let banner = statements("banner mtod\nreload\nEOF").unwrap();
    let fault = scene.shell().configure(&line("configure"), &banner);
    assert!(matches!(fault, Err(Fault::Rejected { .. })));
}

#[test]
fn the_enable_password_is_sent_once_and_only_when_asked_for() {
    let open = |password: Option<&str>, answer: &str| {
        let turns = [("enable\n", "enable\r\nPassword: "), ("sesame\n", answer)];
        let Scene { host, heard } = Scene::new(0, "sw1>", &turns);
        let _host = password
            .into_iter()
            .fold(host, |host, text| host.credential(Credential::EnablePassword, text));
        let error = Shell::open(&[], Duration::from_secs(60)).err().map(|error| error.to_string());
        (error.unwrap_or_default(), heard.borrow().len())
    };
    assert_eq!(open(Some("sesame"), "\r\nsw1#"), (String::new(), 2));
    let rejected = "cannot log in: the device rejected the enable password";
    assert_eq!(open(Some("sesame"), "\r\nPassword: "), (rejected.into(), 2));
    assert_eq!(open(Some("sesame"), "\r\n% Access denied\r\nsw1>"), (rejected.into(), 2));
    let (error, sent) = open(None, "");
    assert!(error.contains("set `secret`") && sent == 1, "{error}");
}

#[test]
fn silence_a_lost_link_and_endless_output_end_the_command() {
    let endless = "y".repeat(MAX_OUTPUT_BYTES + 1);
    for (answer, cause) in [
        ("x\r\nworking", "no prompt within 60 s; the last line was 'working'"),
        (&format!("x\r\nhalf{HANG_UP}"), "the device closed the connection"),
        (&endless, "the output exceeds 16 MB"),
    ] {
        let scene = Scene::new(1, "sw1#", &[("x\n", answer)]);
        assert_eq!(scene.shell().run(&line("x")), Err(Fault::Lost(format!("at 'x': {cause}"))));
    }
}

#[test]
fn a_session_that_the_device_dropped_while_idle_is_opened_again() {
    let turns = [("a\n", &*format!("a\r\nsw1#{PAUSE}{HANG_UP}")), ("b\n", "b\r\nown\r\nsw1#")];
    let scene = Scene::new(1, "sw1#", &turns);
    let mut shell = scene.shell();
    shell.run(&line("a")).unwrap();
    assert_eq!(shell.run(&line("b")).unwrap(), "own\n");
}
