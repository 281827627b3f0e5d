//! A box over the screen: something to read, a question, or text to type.

use crossterm::event::KeyEvent;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};

use super::effect::Effect;
use super::keys::{self, Action, Motion};
use super::theme::{BAD, BOLD, DIM, KEY, PLAIN};
use super::widgets::text::{after, prose, wrap_words};
use super::widgets::{Canvas, Editor, Pager, Pane};
use crate::base::{Problem, text};

/// Gets the text, and the option that was picked if there are any.
type Submit = Box<dyn FnOnce(String, String) -> Effect + Send>;

/// The title of a dialog, and what was typed into it.
pub type Draft = (String, String);

pub struct Dialog {
    pub title: String,
    lines: Vec<Line<'static>>,
    pager: Pager,
    choices: Vec<(Action, Effect)>,
    pub input: Option<Input>,
    /// What was typed on the way to this question, and has not been used yet.
    pub follows: Option<Draft>,
}

pub struct Input {
    pub editor: Editor,
    option_name: &'static str,
    /// The first is the one that is picked.
    options: Vec<String>,
    may_be_empty: bool,
    submit: Submit,
}

impl Dialog {
    pub fn new(title: impl AsRef<[u8]>, lines: Vec<Line<'static>>) -> Self {
        let (pager, choices) = Default::default();
        Self { title: text::harmless(title), lines, pager, choices, input: None, follows: None }
    }

    pub fn choice(mut self, action: Action, effect: Effect) -> Self {
        self.choices.push((action, effect));
        self
    }

    pub fn closable(self) -> Self {
        self.choice(Action::Close, Effect::Nothing)
    }

    /// Only `y` goes ahead, so that a stray Enter cannot.
    pub fn confirm(question: impl AsRef<[u8]>, detail: &str, yes: Effect) -> Self {
        let dialog = Self::new(question, prose(detail, PLAIN));
        dialog.choice(Action::Yes, yes).choice(Action::No, Effect::Nothing)
    }

    pub fn failure(doing: &str, error: &anyhow::Error) -> Self {
        let problem = Problem::of(error);
        let mut lines = prose(&problem.what, BAD);
        lines.extend(problem.fix.iter().flat_map(|fix| prose(&format!("\n{fix}"), PLAIN)));
        Self::new(format!("{doing} failed"), lines).closable()
    }

    pub fn input(
        title: impl AsRef<[u8]>,
        hint: &str,
        submit: impl FnOnce(String, String) -> Effect + Send + 'static,
    ) -> Self {
        let input = Input {
            editor: Editor::default(),
            option_name: "",
            options: Vec::new(),
            may_be_empty: false,
            submit: Box::new(submit),
        };
        Self { input: Some(input), ..Self::new(title, prose(hint, DIM)) }
    }

    pub fn may_be_empty(self, may_be_empty: bool) -> Self {
        Self { input: self.input.map(|input| Input { may_be_empty, ..input }), ..self }
    }

    pub fn options(self, option_name: &'static str, options: Vec<String>) -> Self {
        Self { input: self.input.map(|input| Input { option_name, options, ..input }), ..self }
    }

    pub fn filled(self, text: &str) -> Self {
        Self { input: self.input.map(|input| Input { editor: Editor::new(text), ..input }), ..self }
    }

    pub fn draft(&self) -> Option<Draft> {
        let typed = self.input.as_ref().map(|it| (self.title.clone(), it.editor.text().to_owned()));
        typed.or_else(|| self.follows.clone())
    }

    fn actions(&self) -> Vec<Action> {
        let Some(input) = &self.input else {
            return self.choices.iter().map(|(action, _)| *action).collect();
        };
        let has_options = input.options.len() > 1;
        let actions = [Action::Submit, Action::NewLine, Action::NextOption, Action::Cancel];
        actions.into_iter().filter(|action| has_options || *action != Action::NextOption).collect()
    }

    /// Gives the action that `key` stands for, or else types or scrolls.
    pub fn press(&mut self, key: KeyEvent) -> Option<Action> {
        let name = keys::name(key);
        let action = Action::among(&self.actions(), &name);
        match (action, &mut self.input, Motion::of(&name)) {
            (None, Some(input), _) => input.editor.press(key),
            (None, None, Some(motion)) => self.scroll(motion),
            _ => {}
        }
        action
    }

    pub fn scroll(&mut self, motion: Motion) {
        self.pager.scroll(motion);
    }

    /// Gives the dialog back if it stays open, and what is to happen.
    pub fn act(mut self, action: Action) -> (Option<Self>, Effect) {
        let Some(mut input) = self.input.take() else {
            let choice = self.choices.into_iter().find(|(offered, _)| *offered == action);
            return (None, choice.map(|(_, effect)| effect).unwrap_or_default());
        };
        match action {
            Action::Cancel => return (None, Effect::Nothing),
            Action::Submit if input.may_be_empty || !input.editor.text().trim().is_empty() => {
                let option = input.options.into_iter().next().unwrap_or_default();
                return (None, (input.submit)(input.editor.text().trim().to_owned(), option));
            }
            Action::NewLine => input.editor.insert("\n"),
            Action::NextOption => input.options.rotate_left(1),
            _ => {}
        }
        (Some(Self { input: Some(input), ..self }), Effect::Nothing)
    }

    pub fn draw(&mut self, canvas: &mut Canvas, screen: Rect) {
        let width = screen.width.saturating_sub(4).min(if screen.width > 120 { 96 } else { 76 });
        let room = usize::from(width.saturating_sub(4));
        let mut lines: Vec<_> = self.lines.iter().flat_map(|line| wrap_words(line, room)).collect();
        let mut typed = 0;
        if let Some(input) = &self.input {
            typed = input.editor.lines(room.saturating_sub(2)).len().clamp(2, 8) as u16;
            lines.extend(input.options.first().map(|option| {
                let name = Span::styled(format!("{}: ", input.option_name), DIM);
                after(name, Span::styled(text::visible(option), BOLD).into())
            }));
            lines.push(Line::default());
        }
        let height = (lines.len().min(999) as u16 + typed + 4).min(screen.height.saturating_sub(2));
        let area = screen.centered(Constraint::Length(width), Constraint::Length(height));
        canvas.buffer.set_style(screen, DIM.not_bold());
        canvas.targets.clear();
        canvas.clear(area);
        let inside = canvas.panel(area, Pane::Detail, self.title.clone(), "", true);
        let heights = [Constraint::Fill(1), typed.into(), 1.into(), 1.into()];
        let [above, field, _, bar] = Layout::vertical(heights).areas(inside);
        self.pager.draw(canvas, above, lines);
        if let Some(input) = &self.input {
            let [_, prompt, field, _] =
                Layout::horizontal([1.into(), 2.into(), Constraint::Fill(1), 1.into()])
                    .areas(field);
            canvas.lines(prompt, [Span::styled("›", KEY).into()]);
            input.editor.draw(canvas, field);
        }
        canvas.keys(bar.inner(Margin::new(1, 0)), &self.actions());
    }
}
