use super::*;
use crate::agent::Choice;
use crate::config::UserConfig;

#[test]
fn a_plain_command_is_idle_once_it_has_been_quiet() {
    let agent = Choice::command(vec!["sh".into()]).resolve(None, &UserConfig::default()).unwrap();
    let mut driver = Driver::new(&agent, &Launch::default());
    let (parser, start) = (vt100::Parser::default(), Instant::now());
    let mut tick = |output: u64, now: u64| {
        let at = |seconds| start + Duration::from_secs(seconds);
        let view =
            View { screen: parser.screen(), title: "", last_output: at(output), now: at(now) };
        (driver.tick(&view).len(), driver.activity(), driver.wants_ticks())
    };
    assert_eq!(tick(0, 0), (0, Activity::Starting, true));
    assert_eq!(tick(0, 2), (1, Activity::Idle, false));
    assert_eq!(tick(9, 9), (0, Activity::Working, true));
    assert_eq!(tick(9, 11), (1, Activity::Idle, false));
}
