//! One session in detail: how it stands, and its agent's screen.

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};

use crate::base::text;
use crate::forge::{ChecksState, PullRequest};
use crate::session::{ServerState, State};
use crate::ship::Overview;
use crate::tui::data::{Data, Entry};
use crate::tui::theme::{self, ACCENT, ATTENTION, BAD, DIM, GOOD, PLAIN};
use crate::tui::widgets::text::{brief, fit, prose, wrap_words};
use crate::tui::widgets::{Canvas, Pane};

pub fn draw(canvas: &mut Canvas, area: Rect, entry: &Entry, data: &Data) {
    let (session, status) = (&entry.session, &entry.status);
    let remark = format!("enter attaches, {} comes back", session.user.session.detach_key);
    let remark =
        Span::styled(if status.agent_running { text::visible(remark) } else { String::new() }, DIM);
    let inside = canvas.panel(area, Pane::Detail, text::visible(session.name()), remark, false);
    let width = usize::from(inside.width.saturating_sub(2));
    let mut facts = facts(entry, data.overviews.get(session.name()));
    facts.truncate(usize::from(inside.height / 2).max(1));
    let heights = [(facts.len() as u16).into(), 1.into(), Constraint::Fill(1)];
    let [top, rule, rest] = Layout::vertical(heights).areas(inside);
    canvas.lines(top.inner(Margin::new(1, 0)), facts.into_iter().map(|line| fit(line, width)));
    let line = format!("├{}┤", "─".repeat(inside.width.into()));
    canvas.lines(Rect { x: area.x, width: area.width, ..rule }, [Span::styled(line, DIM).into()]);
    let preview = data.preview.as_ref().filter(|(name, _)| name == session.name());
    let rest_padded = rest.inner(Margin::new(1, 0));
    match (preview, &status.last_message, status.state) {
        (Some((_, screen)), ..) if status.agent_running => canvas.terminal(rest, screen),
        _ if status.agent_running => {}
        (.., State::Starting) => {
            canvas.advice(rest, "Setting up", "The agent starts once that is done.", &[])
        }
        (.., State::Archived) => {
            canvas.advice(rest, "Archived", "Press enter to bring it back.", &[])
        }
        (.., State::Missing) => canvas.advice(
            rest,
            "Its worktree is gone",
            "Press enter to make it again from the last checkpoint.",
            &[],
        ),
        (_, Some(message), _) => {
            let lines = prose("The agent is not running; enter resumes it. It last said:\n\n", DIM);
            let lines = lines.into_iter().chain(prose(message, PLAIN));
            canvas.lines(rest_padded, lines.flat_map(|line| wrap_words(&line, width)));
        }
        _ => canvas.advice(rest, "The agent is not running", "Press enter to resume it.", &[]),
    }
}

fn facts(entry: &Entry, overview: Option<&Overview>) -> Vec<Line<'static>> {
    let (session, status) = (&entry.session, &entry.status);
    let dot = || Span::styled(" · ", DIM);
    let mut first = Line::from(vec![
        text::visible(session.record.agent.name()).into(),
        dot(),
        session.branch().into(),
    ]);
    if let Some(work) = overview.and_then(|it| it.work.as_ref()).filter(|work| work.files > 0) {
        first.extend([dot(), format!("{} ", text::count(work.files, "file")).into()]);
        first.extend(theme::counts(work.added, work.removed));
    }
    let work = overview.and_then(|it| it.work.as_ref());
    let numbers = [
        (work.map(|it| it.ahead), "ahead"),
        (work.map(|it| it.behind), "behind"),
        (Some(status.queued), "queued"),
    ];
    for (number, what) in numbers {
        first.extend(
            number
                .filter(|n| *n > 0)
                .into_iter()
                .flat_map(|n| [dot(), format!("{n} {what}").into()]),
        );
    }
    if !session.is_sandboxed() {
        first.extend([dot(), Span::styled("no sandbox", BAD)]);
    }
    let mut lines = vec![first];
    lines.extend(status.reason.iter().map(|reason| {
        let state = theme::state(status.state);
        Line::from(vec![state.clone(), Span::styled(": ", state.style), brief(reason, PLAIN)])
    }));
    let servers = status.servers.iter().flat_map(|server| {
        let style = match server.state {
            ServerState::Running => GOOD,
            ServerState::Starting => ACCENT,
            ServerState::Stopped => DIM,
            ServerState::Failed => BAD,
        };
        let shown = if server.state == ServerState::Running {
            server.url.clone()
        } else {
            server.state.to_string()
        };
        [dot(), format!("{} ", text::visible(&server.name)).into(), Span::styled(shown, style)]
    });
    lines.extend(Some(Line::from_iter(servers.skip(1))).filter(|line| line.width() > 0));
    lines.extend(overview.and_then(|it| it.pull_request.as_ref()).map(pull_request));
    let conflicts = work.filter(|work| !work.conflicts.is_empty());
    let conflicts = conflicts
        .map(|work| format!("Conflicts with its base in {}", text::some_of(&work.conflicts)));
    let overlaps = overview.into_iter().flat_map(|it| &it.overlaps);
    let overlaps =
        overlaps.map(|it| format!("{} also changes {}", it.session, text::some_of(&it.paths)));
    let failures = status
        .servers
        .iter()
        .filter_map(|it| Some(format!("{}: {}", it.name, it.failure.as_ref()?)));
    let warnings = failures
        .chain(conflicts)
        .chain(status.warnings.clone())
        .chain(overview.and_then(|it| it.problem.clone()));
    lines.extend(
        warnings
            .chain(overlaps)
            .map(|warning| brief(&format!("! {warning}"), ATTENTION.not_bold()).into()),
    );
    lines
}

fn pull_request(request: &PullRequest) -> Line<'static> {
    let failing = request.checks.iter().filter(|check| check.state == ChecksState::Failing);
    let checks = match request.checks_state() {
        ChecksState::None => "no checks".into(),
        ChecksState::Passing => "checks pass".into(),
        ChecksState::Running => "checks are running".into(),
        ChecksState::Failing => {
            format!("failing: {}", text::some_of(failing.map(|check| &check.name)))
        }
    };
    let sign = checks_sign(request);
    Line::from(vec![
        format!("Pull request #{} {} ", request.number, request.standing()).into(),
        sign.clone(),
        Span::styled(format!(" {checks}  "), sign.style),
        brief(&request.url, DIM),
    ])
}

pub fn checks_sign(request: &PullRequest) -> Span<'static> {
    match request.checks_state() {
        ChecksState::None => Span::styled("·", DIM),
        ChecksState::Passing => Span::styled("✓", GOOD),
        ChecksState::Running => Span::styled("◌", ACCENT),
        ChecksState::Failing => Span::styled("✗", BAD),
    }
}
