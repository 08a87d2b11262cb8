//! A picture as a few regions, each with an embedding of its own.

use ndarray::Array2;

/// The most regions that a picture has.
pub(crate) const MOST_REGIONS: usize = 32;

/// Groups of like patches, embedded in the space of whole pictures and texts. The patches tile the
/// upright picture in a square grid, and are listed row by row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Regions {
    /// A row per region, in 8 bits. Only its direction counts, and that keeps a cosine near 0.9995.
    directions: Array2<i8>,
    owners: Vec<u8>,
    detail: Vec<u8>,
    /// For each region, an f32 step and a signed byte per patch. Empty if they are not traced.
    traces: Vec<u8>,
}

impl Regions {
    /// From a row per region, and for each patch its region and its detail from 0 to 1. They must
    /// agree: the patches make a square, and each region owns one.
    pub fn new(embeddings: &Array2<f32>, owners: &[u8], detail: &[f32]) -> Option<Self> {
        let mut directions = Array2::zeros(embeddings.dim());
        for (mut bytes, row) in directions.outer_iter_mut().zip(embeddings.outer_iter()) {
            let scale = 127.0 / row.iter().fold(0.0, |peak: f32, value| peak.max(value.abs()));
            bytes.zip_mut_with(&row, |byte, value| *byte = (value * scale).round() as i8);
        }
        let detail = detail.iter().map(|share| (share * 255.0).round() as u8).collect();
        Self { directions, owners: owners.to_vec(), detail, traces: Vec::new() }.checked()
    }

    /// With these [traces](Self::traces), row after row.
    pub fn with_traces(self, traces: &[f32]) -> Option<Self> {
        let bytes = traces.chunks(self.owners.len()).flat_map(|row| {
            let step = row.iter().fold(0.0, |peak: f32, share| peak.max(share.abs())) / 127.0;
            let levels =
                row.iter().map(move |share| ((share / step).round() as i8).cast_unsigned());
            step.to_le_bytes().into_iter().chain(levels)
        });
        Self { traces: bytes.collect(), ..self }.checked()
    }

    /// A row per region: how much more of its content comes from each patch than the average token's does.
    pub fn traces(&self) -> Option<Array2<f32>> {
        let rows = self.traces.chunks(4 + self.owners.len()).filter_map(<[u8]>::split_first_chunk);
        let shares = rows.flat_map(|(step, levels)| {
            levels.iter().map(|level| f32::from(level.cast_signed()) * f32::from_le_bytes(*step))
        });
        let shares = shares.filter(|share| share.abs() <= 2.0).collect();
        Array2::from_shape_vec((self.directions.nrows(), self.owners.len()), shares).ok()
    }

    fn checked(self) -> Option<Self> {
        let (count, patches) = (self.directions.nrows(), self.owners.len());
        let is_sound = (1..=MOST_REGIONS).contains(&count)
            && self.side().pow(2) == patches
            && self.detail.len() == patches
            && [0, count * (4 + patches)].contains(&self.traces.len())
            && self.owners.iter().all(|&owner| usize::from(owner) < count)
            && self.sizes().iter().all(|&size| size > 0)
            && self.directions.outer_iter().all(|row| row.iter().any(|&value| value != 0));
        is_sound.then_some(self)
    }

    /// A unit row per region.
    pub fn embeddings(&self) -> Array2<f32> {
        let width = self.directions.ncols();
        let mut values = Vec::with_capacity(self.directions.len());
        for row in self.directions.as_slice().unwrap_or_default().chunks(width) {
            let square: i64 = row.iter().map(|&value| i64::from(value).pow(2)).sum();
            let scale = (square as f32).sqrt().recip();
            values.extend(row.iter().map(|&value| f32::from(value) * scale));
        }
        Array2::from_shape_vec(self.directions.dim(), values).expect("the rows are stored in order")
    }

    /// The length of a region's embedding.
    pub fn dimensions(&self) -> usize {
        self.directions.ncols()
    }

    /// The patches along each edge of the picture.
    pub fn side(&self) -> usize {
        self.owners.len().isqrt()
    }

    /// For each region, how many patches it has.
    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.directions.nrows()];
        self.owners.iter().for_each(|&owner| sizes[usize::from(owner)] += 1);
        sizes
    }

    /// For each patch, its region, and how far it stands out from the picture's usual patch, from 0 to 1.
    pub fn patches(&self) -> impl Iterator<Item = (usize, f32)> {
        let both = self.owners.iter().zip(&self.detail);
        both.map(|(&owner, &detail)| (owner.into(), f32::from(detail) / 255.0))
    }

    /// The numbers of regions, dimensions and patches as little-endian u32, then a signed byte for
    /// each value of the embeddings, each patch's region, and each patch's detail. Format 2
    /// goes on with each region's trace, as an f32 step and a signed byte per patch.
    pub fn to_bytes(&self) -> Vec<u8> {
        let counts = [self.directions.nrows(), self.directions.ncols(), self.owners.len()];
        let counts = counts.into_iter().flat_map(|count| (count as u32).to_le_bytes());
        let directions = self.directions.iter().map(|value| value.cast_unsigned());
        counts
            .chain(directions)
            .chain(self.owners.iter().chain(&self.detail).chain(&self.traces).copied())
            .collect()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (counts, rest) = bytes.split_first_chunk::<12>()?;
        let [regions, dimensions, patches] =
            [0, 1, 2].map(|index| u32::from_le_bytes(counts.as_chunks().0[index]) as usize);
        let (directions, rest) = rest.split_at_checked(regions.checked_mul(dimensions)?)?;
        let (owners, rest) = rest.split_at_checked(patches)?;
        let (detail, traces) = rest.split_at_checked(patches)?;
        let directions = directions.iter().map(|byte| byte.cast_signed()).collect();
        let directions = Array2::from_shape_vec((regions, dimensions), directions).ok()?;
        Self { directions, owners: owners.into(), detail: detail.into(), traces: traces.into() }
            .checked()
    }
}
