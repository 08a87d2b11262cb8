//! An image as a few regions, each with an embedding of its own.

use ndarray::{Array2, Axis};

/// The largest number of regions that an image can have.
pub(crate) const MAX_REGIONS: usize = 32;

/// A stored trace starts with its scale, which is an f32.
const SCALE_BYTES: usize = size_of::<f32>();

/// A trace holds differences of shares, so a value beyond this can only come from damaged bytes.
const MAX_TRACE_VALUE: f32 = 2.0;

/// Groups of similar patches, each embedded in the same space as whole images and texts.
///
/// The patches tile the upright image in a square grid, and are listed row by row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Regions {
    /// Each region's embedding, scaled to fit in 8 bits. Only its direction matters, and that keeps
    /// a cosine of about 0.9995 to the exact one.
    directions: Array2<i8>,
    region_of_patch: Vec<u8>,
    /// Each patch's detail, from 0 to 255.
    detail: Vec<u8>,
    /// Each region's trace, as an f32 scale and a signed byte per patch. This is empty if the
    /// regions were not traced.
    traces: Vec<u8>,
}

impl Regions {
    /// Creates regions from a row of `embeddings` per region, and from each patch's region number
    /// (`owners`) and `detail` between 0 and 1.
    ///
    /// Returns `None` unless the patches form a square, there are 1 to 32 regions, and each region
    /// has a patch and an embedding that is not zero.
    pub fn new(embeddings: &Array2<f32>, owners: &[u8], detail: &[f32]) -> Option<Self> {
        let directions = directions_in_bytes(embeddings);
        let detail = detail.iter().map(|share| (share * 255.0).round() as u8).collect();
        Self { directions, region_of_patch: owners.to_vec(), detail, traces: Vec::new() }.checked()
    }

    /// Gives the regions other embeddings. Returns `None` unless each gets one that is not zero.
    pub fn with_embeddings(self, embeddings: &Array2<f32>) -> Option<Self> {
        Self { directions: directions_in_bytes(embeddings), ..self }.checked()
    }

    /// Adds [traces](Self::traces), which are given row after row.
    ///
    /// Returns `None` if they do not have a row per region and a value per patch.
    pub fn with_traces(self, traces: &[f32]) -> Option<Self> {
        let mut bytes = Vec::new();
        for row in traces.chunks(self.patch_count()) {
            let scale = max_magnitude(row.iter()) / 127.0;
            bytes.extend(scale.to_le_bytes());
            bytes.extend(row.iter().map(|share| ((share / scale).round() as i8).cast_unsigned()));
        }
        Self { traces: bytes, ..self }.checked()
    }

    /// Returns only the `kept` regions, whose numbers must ascend. The patches of the others join
    /// the largest that is kept. They get no detail, so that no map shows them.
    ///
    /// Returns `None` if no region is kept, or one does not exist.
    pub fn keeping(&self, kept: &[usize]) -> Option<Self> {
        if kept.iter().any(|&region| region >= self.region_count()) {
            return None;
        }
        let sizes = self.sizes();
        let largest = (0..kept.len()).max_by_key(|&index| sizes[kept[index]])?;

        let mut region_of_patch = Vec::new();
        let mut detail = Vec::new();
        for (&region, &own_detail) in self.region_of_patch.iter().zip(&self.detail) {
            let new_index = kept.binary_search(&region.into());
            region_of_patch.push(new_index.unwrap_or(largest) as u8);
            detail.push(if new_index.is_ok() { own_detail } else { 0 });
        }

        let mut traces = Vec::new();
        for (region, trace) in self.traces.chunks(SCALE_BYTES + self.patch_count()).enumerate() {
            if kept.contains(&region) {
                traces.extend(trace);
            }
        }

        let directions = self.directions.select(Axis(0), kept).as_standard_layout().into_owned();
        Self { directions, region_of_patch, detail, traces }.checked()
    }

    /// Returns where each region's content comes from: a row per region, and a column per patch.
    ///
    /// A value is the share of the region's content that comes from that patch, less the same share
    /// for the average token. The result is `None` if the traces are missing or damaged.
    pub fn traces(&self) -> Option<Array2<f32>> {
        let mut shares = Vec::with_capacity(self.traces.len());
        for row in self.traces.chunks(SCALE_BYTES + self.patch_count()) {
            let (scale, levels) = row.split_first_chunk()?;
            let scale = f32::from_le_bytes(*scale);
            shares.extend(levels.iter().map(|level| f32::from(level.cast_signed()) * scale));
        }

        if !shares.iter().all(|share| share.abs() <= MAX_TRACE_VALUE) {
            return None;
        }
        Array2::from_shape_vec((self.region_count(), self.patch_count()), shares).ok()
    }

    /// Returns one unit-norm embedding per region.
    pub fn embeddings(&self) -> Array2<f32> {
        let directions = self.directions.as_slice().unwrap_or_default();

        let mut values = Vec::with_capacity(directions.len());
        for row in directions.chunks(self.dimensions()) {
            let squared_norm: i64 = row.iter().map(|&value| i64::from(value).pow(2)).sum();
            let scale = (squared_norm as f32).sqrt().recip();
            values.extend(row.iter().map(|&value| f32::from(value) * scale));
        }
        Array2::from_shape_vec(self.directions.dim(), values).expect("the rows are stored in order")
    }

    /// Returns the length of a region's embedding.
    pub fn dimensions(&self) -> usize {
        self.directions.ncols()
    }

    /// Returns the number of patches along each edge of the image.
    pub fn side(&self) -> usize {
        self.patch_count().isqrt()
    }

    /// Returns the number of patches in each region.
    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.region_count()];
        for &region in &self.region_of_patch {
            sizes[usize::from(region)] += 1;
        }
        sizes
    }

    /// Lists each patch's region and detail.
    ///
    /// The detail says how far the patch stands out from the image's typical patch, from 0 to 1.
    pub fn patches(&self) -> impl Iterator<Item = (usize, f32)> {
        let patches = self.region_of_patch.iter().zip(&self.detail);
        patches.map(|(&region, &detail)| (region.into(), f32::from(detail) / 255.0))
    }

    /// Serialises the regions. The bytes are, in order:
    ///
    /// 1. the numbers of regions, dimensions and patches, each as a little-endian u32;
    /// 2. a signed byte for each value of the embeddings;
    /// 3. a byte for each patch's region;
    /// 4. a byte for each patch's detail;
    /// 5. each region's trace, as an f32 scale and a signed byte per patch. Format 1 has no traces.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for count in [self.region_count(), self.dimensions(), self.patch_count()] {
            bytes.extend((count as u32).to_le_bytes());
        }

        bytes.reserve_exact(self.directions.len() + 2 * self.patch_count() + self.traces.len());
        bytes.extend(self.directions.iter().map(|value| value.cast_unsigned()));
        bytes.extend(&self.region_of_patch);
        bytes.extend(&self.detail);
        bytes.extend(&self.traces);
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, or returns `None` if the bytes are invalid.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (regions, rest) = split_count(bytes)?;
        let (dimensions, rest) = split_count(rest)?;
        let (patches, rest) = split_count(rest)?;
        let (directions, rest) = rest.split_at_checked(regions.checked_mul(dimensions)?)?;
        let (region_of_patch, rest) = rest.split_at_checked(patches)?;
        let (detail, traces) = rest.split_at_checked(patches)?;

        let directions = directions.iter().map(|byte| byte.cast_signed()).collect();
        let unchecked = Self {
            directions: Array2::from_shape_vec((regions, dimensions), directions).ok()?,
            region_of_patch: region_of_patch.into(),
            detail: detail.into(),
            traces: traces.into(),
        };
        unchecked.checked()
    }

    fn region_count(&self) -> usize {
        self.directions.nrows()
    }

    fn patch_count(&self) -> usize {
        self.region_of_patch.len()
    }

    /// Returns the regions only if their fields agree, which the other methods rely on.
    fn checked(self) -> Option<Self> {
        let regions = self.region_count();
        let patches = self.patch_count();

        let is_valid = (1..=MAX_REGIONS).contains(&regions)
            && self.side().pow(2) == patches
            && self.detail.len() == patches
            && (self.traces.is_empty() || self.traces.len() == regions * (SCALE_BYTES + patches))
            && self.region_of_patch.iter().all(|&region| usize::from(region) < regions)
            && self.sizes().iter().all(|&size| size > 0)
            && self.directions.outer_iter().all(|row| row.iter().any(|&value| value != 0));
        is_valid.then_some(self)
    }
}

/// Scales each row so that it just fits in signed bytes.
fn directions_in_bytes(embeddings: &Array2<f32>) -> Array2<i8> {
    let mut directions = Array2::zeros(embeddings.dim());
    for (mut bytes, row) in directions.outer_iter_mut().zip(embeddings.outer_iter()) {
        let scale = 127.0 / max_magnitude(row.iter());
        bytes.zip_mut_with(&row, |byte, value| *byte = (value * scale).round() as i8);
    }
    directions
}

fn max_magnitude<'a>(values: impl Iterator<Item = &'a f32>) -> f32 {
    values.fold(0.0, |largest, value| largest.max(value.abs()))
}

/// Reads a little-endian u32 from the front of `bytes`, and returns it with the remaining bytes.
fn split_count(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let (count, rest) = bytes.split_first_chunk()?;
    Some((u32::from_le_bytes(*count) as usize, rest))
}
