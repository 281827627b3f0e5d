//! One frame: what is drawn, and what a click on each part of it means.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};

use super::text::{self, after};
use crate::review::Side;
use crate::tui::Tab;
use crate::tui::keys::Action;
use crate::tui::theme::{ACCENT, BOLD, DIM, KEY};

/// From this width on, a list goes beside its details instead of above them.
const WIDE: u16 = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    List,
    Detail,
    Column(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    pub pane: Pane,
    pub row: Option<usize>,
    /// Of a diff that is side by side.
    pub side: Option<Side>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Tab(Tab),
    Action(Action),
    Spot(Spot),
}

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    /// Later ones lie on top.
    pub targets: Vec<(Rect, Target)>,
    pub cursor: Option<Position>,
}

impl Canvas<'_> {
    pub fn lines<'a>(&mut self, area: Rect, lines: impl IntoIterator<Item = Line<'a>>) {
        for (row, line) in area.intersection(self.buffer.area).rows().zip(lines) {
            self.buffer.set_line(row.x, row.y, &line, row.width);
        }
    }

    pub fn spot(&mut self, area: Rect, pane: Pane, row: Option<usize>, side: Option<Side>) {
        self.targets.push((area, Target::Spot(Spot { pane, row, side })));
    }

    /// Draws a frame with a title and a remark, and gives the room inside it.
    pub fn panel(
        &mut self,
        area: Rect,
        pane: Pane,
        title: impl Into<Line<'static>>,
        remark: impl Into<Line<'static>>,
        is_focused: bool,
    ) -> Rect {
        let style = if is_focused { ACCENT } else { DIM };
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(style)
            .render(area, self.buffer);
        let edge = Rect { height: area.height.min(1), ..area.inner(Margin::new(1, 0)) };
        let (title, remark) =
            (title.into().patch_style(if is_focused { KEY } else { BOLD }), remark.into());
        let room = usize::from(edge.width);
        let title_width = title.width().min(room.saturating_sub(2));
        self.label(edge, text::fit(title, title_width));
        if remark.width() > 0 && title_width + remark.width() + 5 <= room {
            let width = remark.width() as u16 + 2;
            self.label(Rect { x: edge.right() - width, width, ..edge }, remark);
        }
        self.spot(area, pane, None, None);
        area.inner(Margin::new(1, 1))
    }

    fn label(&mut self, area: Rect, label: Line<'static>) {
        let mut label = after(" ", label);
        label.push_span(" ");
        self.clear(Rect { width: area.width.min(label.width() as u16), ..area });
        self.lines(area, [label]);
    }

    pub fn clear(&mut self, area: Rect) {
        let area = area.intersection(self.buffer.area);
        for row in area.rows().filter(|row| row.x > 0) {
            // Half of a wide character would spill into the cleared area.
            let before = &mut self.buffer[(row.x - 1, row.y)];
            if Span::raw(before.symbol()).width() > 1 {
                before.set_symbol(" ");
            }
        }
        area.positions().for_each(|position| self.buffer[position].reset());
    }

    /// Draws on the frame to the right of `inside`, if there is more than the `shown` rows.
    pub fn scrollbar(&mut self, inside: Rect, top: usize, shown: usize, length: usize) {
        let height = usize::from(inside.height);
        if shown >= length || height == 0 {
            return;
        }
        let size = (height * shown / length).max(1);
        let start = ((height - size) * top).div_ceil(length - shown).min(height - size);
        let bar = Rect::new(inside.right(), inside.y + start as u16, 1, size as u16);
        self.lines(bar, std::iter::repeat_n("┃".into(), size));
    }

    /// Draws as many keys as fit, each of which can be clicked.
    pub fn keys(&mut self, mut area: Rect, actions: &[Action]) {
        for action in actions {
            let line = key_label(*action);
            let width = line.width() as u16;
            if !action.binding().label.is_empty() && width <= area.width {
                self.lines(area, [line]);
                self.targets.push((Rect { width, ..area }, Target::Action(*action)));
                area = Rect {
                    x: area.x + width + 2,
                    width: area.width.saturating_sub(width + 2),
                    ..area
                };
            }
        }
    }

    /// What an empty area says: a headline, some advice, and the keys to begin with.
    pub fn advice(&mut self, area: Rect, headline: &str, advice: &str, actions: &[Action]) {
        let width = area.width.saturating_sub(2).min(60);
        let mut lines = vec![Span::styled(headline.to_owned(), BOLD).into(), Line::default()];
        let advice = text::prose(advice, DIM);
        lines.extend(advice.iter().flat_map(|line| text::wrap_words(line, width.into())));
        lines.extend((!actions.is_empty()).then(Line::default));
        lines.extend(actions.iter().map(|action| {
            let binding = action.binding();
            Line::from(vec![Span::styled(binding.keys[0], KEY), "  ".into(), binding.help.into()])
        }));
        let width = lines.iter().map(Line::width).max().unwrap_or(0) as u16;
        let area = area.centered(Constraint::Length(width), Constraint::Length(lines.len() as u16));
        let rows = area.rows().skip(lines.len() - actions.len());
        self.targets.extend(rows.zip(actions.iter().copied().map(Target::Action)));
        self.lines(area, lines);
    }

    pub fn is_wide(&self) -> bool {
        self.buffer.area.width >= WIDE
    }

    /// Room for a list of `rows` one-line items, and room for the details of one.
    pub fn split(&self, area: Rect, rows: usize) -> [Rect; 2] {
        if self.is_wide() {
            let list = Constraint::Length((area.width / 4).clamp(36, 48));
            return Layout::horizontal([list, Constraint::Fill(1)]).areas(area);
        }
        let list = rows.clamp(1, usize::from(area.height / 4).max(1)) as u16 + 2;
        Layout::vertical([Constraint::Length(list), Constraint::Fill(1)]).areas(area)
    }
}

fn key_label(action: Action) -> Line<'static> {
    let binding = action.binding();
    vec![Span::styled(binding.keys[0], KEY), " ".into(), binding.label.into()].into()
}
