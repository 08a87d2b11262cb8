//! Remembers which pictures each tab is being asked about.
//!
//! A tab's picture and guess stay as they are until it answers, however the advice changes, so a
//! key always means what the user saw. Two tabs get different pictures.

use std::time::{Duration, Instant};

use explain_run::{Advice, LabelTable, NextPicture};

/// A tab holds the picture that it shows, and one more that its browser can load ahead.
const HELD_PICTURES: usize = 2;
/// A page that is in view asks for news far more often than this.
const MAX_SILENCE: Duration = Duration::from_secs(60);
const MAX_SEATS: usize = 16;

/// A page has this name until its script has given it another.
const UNNAMED: &str = "";

pub(super) struct Seat {
    tab: String,
    last_seen: Instant,
    /// The first of these is on the screen.
    pub pictures: Vec<NextPicture>,
    /// The picture that was last shown, and the guess that was shown with it.
    shown: Option<(usize, Option<String>)>,
}

impl Seat {
    /// The guess for the picture on the screen.
    pub fn guess(&self) -> Option<&str> {
        self.shown.as_ref()?.1.as_deref()
    }

    fn settle_guess(&mut self, advice: &Advice, classes: &[String]) {
        let picture = self.pictures.first().map(|next| next.picture);
        let is_class = |name: &&str| classes.iter().any(|class| class == name);

        let is_same_picture = self.shown.as_ref().map(|(shown, _)| *shown) == picture;
        if !is_same_picture || self.guess().filter(is_class).is_none() {
            let guess_for = |it: usize| advice.guess(it).filter(is_class).map(String::from);
            self.shown = picture.map(|picture| (picture, guess_for(picture)));
        }
    }
}

#[derive(Default)]
pub(super) struct Seats(Vec<Seat>);

impl Seats {
    /// Returns a tab's seat, with new pictures in place of those that have been answered.
    pub fn fill(&mut self, tab: Option<&str>, advice: &Advice, table: &LabelTable) -> &Seat {
        let mut seat = self.take(tab);
        self.0.retain(|other| other.last_seen.elapsed() < MAX_SILENCE);
        for seat in self.0.iter_mut().chain([&mut seat]) {
            seat.pictures.retain(|next| table.entry(next.picture).is_none());
        }

        let others = self.0.iter().flat_map(|other| &other.pictures);
        let pending = Vec::from_iter(others.chain(&seat.pictures).copied());
        let missing = HELD_PICTURES.saturating_sub(seat.pictures.len());
        seat.pictures.extend(advice.next(table, &pending, missing));

        // The last few pictures are shared, since the tab that holds them may have been closed.
        if seat.pictures.is_empty() {
            seat.pictures = advice.next(table, &[], 1);
        }

        seat.settle_guess(advice, table.classes());
        self.put_first(seat)
    }

    /// Asks a tab about this picture again, before any other.
    pub fn ask_again(&mut self, tab: Option<&str>, next: NextPicture) {
        let mut seat = self.take(tab);
        seat.pictures.retain(|held| held.picture != next.picture);
        seat.pictures.insert(0, next);
        self.put_first(seat);
    }

    /// Takes a tab's seat out of the list. A tab with a new name keeps the seat that it had
    /// without.
    fn take(&mut self, tab: Option<&str>) -> Seat {
        let tab = tab.unwrap_or(UNNAMED);
        let position = |name: &str| self.0.iter().position(|seat| seat.tab == name);
        let fresh =
            Seat { tab: tab.into(), last_seen: Instant::now(), pictures: Vec::new(), shown: None };

        match position(tab).or_else(|| position(UNNAMED)) {
            Some(index) => {
                let Seat { pictures, shown, .. } = self.0.remove(index);
                Seat { pictures, shown, ..fresh }
            }
            None => fresh,
        }
    }

    fn put_first(&mut self, seat: Seat) -> &Seat {
        self.0.insert(0, seat);
        self.0.truncate(MAX_SEATS);
        &self.0[0]
    }
}
