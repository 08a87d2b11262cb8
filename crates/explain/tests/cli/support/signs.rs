//! Pictures that show two independent signs, for taught concepts and for several labels.

use image::RgbImage;
use rand::Rng;

use super::datasets::seeded;
use super::sandbox::Sandbox;

/// What one picture shows on top of its noise. The four combinations follow each other in turn.
#[derive(Clone, Copy)]
pub struct Signs {
    /// The picture's number, from 0.
    pub index: usize,
    /// Whether its top half is red.
    pub has_top: bool,
    /// Whether its bottom half is green.
    pub has_bottom: bool,
}

impl Signs {
    /// Returns the signs of the picture with this number.
    pub fn of(index: usize) -> Self {
        Self { index, has_top: index % 2 == 1, has_bottom: index % 4 >= 2 }
    }

    /// Returns the signs of the picture at this path.
    pub fn of_path(path: &str) -> Self {
        let file_name = path.rsplit(['/', '\\']).next().unwrap();
        Self::of(file_name.trim_end_matches(".png").parse().unwrap())
    }

    /// Returns the picture's path in the sandbox.
    pub fn path(self) -> String {
        format!("signs/{}.png", self.index)
    }

    /// Returns a label for each sign, in alphabetical order.
    pub fn labels(self) -> Vec<&'static str> {
        let mut labels = Vec::new();
        if self.has_bottom {
            labels.push("bottom");
        }
        if self.has_top {
            labels.push("top");
        }
        labels
    }

    /// Returns one class for the combination of signs.
    pub fn class(self) -> &'static str {
        ["neither", "upper", "lower", "both"][self.index % 4]
    }

    /// Says whether a careless observer noted a red top. Every 30th note is wrong, so that the
    /// labels do not decide a column of such notes.
    pub fn noted_top(self) -> bool {
        if self.index % 30 == 29 { !self.has_top } else { self.has_top }
    }

    /// Draws a picture with these signs.
    pub fn draw(self, rng: &mut impl Rng) -> RgbImage {
        let mut picture = RgbImage::new(8, 8);
        for (_, y, pixel) in picture.enumerate_pixels_mut() {
            pixel.0 = [(); 3].map(|()| rng.random_range(0..120));
            if y < 4 && self.has_top {
                pixel[0] += 110;
            }
            if y >= 4 && self.has_bottom {
                pixel[1] += 110;
            }
        }
        picture
    }
}

impl Sandbox {
    /// Creates a sandbox with 120 pictures in `signs/`, in which both methods can run.
    pub fn with_signs() -> Self {
        let sandbox = Self::new().with_photos(1).with_calibration();

        let mut rng = seeded(1);
        for signs in (0..120).map(Signs::of) {
            sandbox.save_picture(&signs.path(), &signs.draw(&mut rng));
        }
        sandbox
    }

    /// Writes a table of those pictures. Its first column is the picture. The others have the
    /// comma-separated `titles`, and `cells` gives their part of a picture's row.
    pub fn write_signs_table(&self, name: &str, titles: &str, cells: impl Fn(Signs) -> String) {
        let mut lines = vec![format!("image,{titles}")];
        for signs in (0..120).map(Signs::of) {
            lines.push(format!("{},{}", signs.path(), cells(signs)));
        }
        self.write_lines(name, lines);
    }
}
