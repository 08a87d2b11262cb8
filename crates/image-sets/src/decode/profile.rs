//! Converts a picture from its own ICC colour profile to sRGB, which the encoders were trained on.
//!
//! The conversion is smooth, so it is computed only on a coarse grid of colours. Each pixel is then
//! shifted by as much as the nearest colour of the grid.

use std::sync::{Arc, Mutex, PoisonError};

use image::RgbImage;
use itertools::iproduct;
use moxcms::{ColorProfile, DataColorSpace, Layout};

/// The settings that trade the conversion's accuracy for its speed.
struct ProfileParams {
    /// The grid has a node at every this many levels. It divides 255, so white is a node.
    grid_step: usize,
    /// A profile that shifts no channel by more than this is a variant of sRGB, and is ignored.
    max_ignored_shift: i16,
    /// This many profiles' tables are cached. A dataset comes from a few cameras, so it has few.
    cached_profiles: usize,
}

const PARAMS: ProfileParams =
    ProfileParams { grid_step: 5, max_ignored_shift: 2, cached_profiles: 8 };

const NODES_PER_CHANNEL: usize = 255 / PARAMS.grid_step + 1;

/// For each node of the grid, this holds what to add to the red, green and blue near it.
type ShiftTable = Arc<[[i16; 3]]>;

struct CachedProfile {
    profile: Vec<u8>,
    /// There is no table for sRGB, or for a profile that cannot be used.
    shifts: Option<ShiftTable>,
}

/// Tables are cached, newest first, because computing one takes longer than decoding a picture.
static CACHE: Mutex<Vec<CachedProfile>> = Mutex::new(Vec::new());

/// Converts the picture in place. A profile that cannot be used leaves it unchanged.
pub(super) fn convert_to_srgb(image: &mut RgbImage, profile: &[u8]) {
    let Some(shifts) = cached_shifts(profile) else { return };

    for pixel in image.pixels_mut() {
        let shift = shifts[nearest_node(pixel.0)];
        pixel.0 = [0, 1, 2]
            .map(|channel| (i16::from(pixel[channel]) + shift[channel]).clamp(0, 255) as u8);
    }
}

/// Returns the index of the nearest node. Red varies slowest along the table, and blue fastest.
#[inline]
fn nearest_node(colour: [u8; 3]) -> usize {
    colour.iter().fold(0, |index, &value| {
        let nearest = (usize::from(value) + PARAMS.grid_step / 2) / PARAMS.grid_step;
        index * NODES_PER_CHANNEL + nearest
    })
}

fn cached_shifts(profile: &[u8]) -> Option<ShiftTable> {
    let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(cached) = cache.iter().find(|cached| cached.profile == profile) {
        return cached.shifts.clone();
    }

    let shifts = compute_shifts(profile);
    cache.insert(0, CachedProfile { profile: profile.into(), shifts: shifts.clone() });
    cache.truncate(PARAMS.cached_profiles);
    shifts
}

/// Computes how far the conversion moves each node, or returns `None` if it hardly moves any.
fn compute_shifts(profile: &[u8]) -> Option<ShiftTable> {
    let profile = ColorProfile::new_from_slice(profile).ok()?;

    let levels = (0..=255).step_by(PARAMS.grid_step);
    let nodes: Vec<[u8; 3]> =
        iproduct!(levels.clone(), levels.clone(), levels).map(<[u8; 3]>::from).collect();
    let converted = convert_exactly(&nodes, &profile)?;

    let shifts: ShiftTable = converted
        .iter()
        .zip(&nodes)
        .map(|(to, from)| {
            [0, 1, 2].map(|channel| i16::from(to[channel]) - i16::from(from[channel]))
        })
        .collect();

    let is_visible =
        shifts.as_flattened().iter().any(|shift| shift.abs() > PARAMS.max_ignored_shift);
    is_visible.then_some(shifts)
}

/// Converts colours to sRGB with the full colour transform. Only RGB and grey profiles are handled.
fn convert_exactly(colours: &[[u8; 3]], profile: &ColorProfile) -> Option<Vec<[u8; 3]>> {
    let layout = match profile.color_space {
        DataColorSpace::Rgb => Layout::Rgb,
        DataColorSpace::Gray => Layout::Gray,
        _ => return None,
    };
    let source = match layout {
        Layout::Gray => colours.iter().map(|colour| colour[0]).collect(),
        _ => colours.concat(),
    };

    let srgb = ColorProfile::new_srgb();
    let transform = profile.create_transform_8bit(layout, &srgb, Layout::Rgb, Default::default());

    let mut converted = colours.to_vec();
    transform.ok()?.transform(&source, converted.as_flattened_mut()).ok()?;
    Some(converted)
}
