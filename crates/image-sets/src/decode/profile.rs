//! From a picture's own ICC profile to sRGB, which the encoders were trained on.

use std::sync::{Arc, Mutex, PoisonError};

use image::RgbImage;
use itertools::iproduct;
use moxcms::{ColorProfile, DataColorSpace, Layout};

/// The change is smooth, so it is worked out at every fifth level.
const STEP: u8 = 5;
const NODES: usize = 52;
const KEPT: usize = 8;

/// What to add to the colours near each node. There is none for sRGB, or for a profile that cannot be used.
type Shifts = Option<Arc<[[i16; 3]]>>;

/// A set has few profiles, and each takes longer to work out than a picture to decode.
static KNOWN: Mutex<Vec<(Vec<u8>, Shifts)>> = Mutex::new(Vec::new());

pub(super) fn to_srgb(image: &mut RgbImage, profile: &[u8]) {
    let Some(shifts) = remembered(profile) else { return };
    for pixel in image.pixels_mut() {
        let node = pixel
            .0
            .iter()
            .fold(0, |node, &value| node * NODES + (usize::from(value) + 2) / usize::from(STEP));
        pixel.0 = [0, 1, 2].map(|at| (i16::from(pixel[at]) + shifts[node][at]).clamp(0, 255) as u8);
    }
}

fn remembered(profile: &[u8]) -> Shifts {
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if !known.iter().any(|(bytes, _)| bytes == profile) {
        known.insert(0, (profile.into(), shifts(profile)));
        known.truncate(KEPT);
    }
    known.iter().find(|(bytes, _)| bytes == profile)?.1.clone()
}

fn shifts(profile: &[u8]) -> Shifts {
    let (profile, levels) =
        (ColorProfile::new_from_slice(profile).ok()?, (0..=255).step_by(STEP.into()));
    let nodes =
        Vec::from_iter(iproduct!(levels.clone(), levels.clone(), levels).map(<[u8; 3]>::from));
    let (layout, source) = match profile.color_space {
        DataColorSpace::Rgb => (Layout::Rgb, nodes.concat()),
        DataColorSpace::Gray => (Layout::Gray, nodes.iter().map(|node| node[0]).collect()),
        _ => return None,
    };
    let transform = profile.create_transform_8bit(
        layout,
        &ColorProfile::new_srgb(),
        Layout::Rgb,
        Default::default(),
    );
    let mut colours = nodes.clone();
    transform.ok()?.transform(&source, colours.as_flattened_mut()).ok()?;
    let shift = |(to, from): (&[u8; 3], &[u8; 3])| {
        [0, 1, 2].map(|at| i16::from(to[at]) - i16::from(from[at]))
    };
    let shifts: Arc<[_]> = colours.iter().zip(&nodes).map(shift).collect();
    shifts.as_flattened().iter().any(|shift| shift.abs() > 2).then_some(shifts)
}
