//! A set of pixels, and the morphology that turns a mark's edges into its whole shape.

use super::gradients::Window;

/// Which pixels of a rectangle belong to something, row by row.
pub(super) struct Region {
    pub size: [usize; 2],
    pub has: Vec<bool>,
}

impl Region {
    /// The pixels that share a side with this one.
    pub fn neighbours(&self, pixel: usize) -> impl Iterator<Item = usize> + use<> {
        let [width, height] = self.size;
        let x = pixel % width;
        let y = pixel / width;

        let sides = [
            (x > 0).then(|| pixel - 1),
            (x + 1 < width).then_some(pixel + 1),
            (y > 0).then(|| pixel - width),
            (y + 1 < height).then_some(pixel + width),
        ];
        sides.into_iter().flatten()
    }

    pub fn pixels(&self) -> impl Iterator<Item = usize> {
        (0..self.has.len()).filter(|&pixel| self.has[pixel])
    }

    /// Adds every pixel that is within this many steps of the region.
    pub fn dilated(&self, steps: usize) -> Self {
        let mut grown = Self { size: self.size, has: self.has.clone() };
        for _ in 0..steps {
            for pixel in Vec::from_iter(grown.pixels()) {
                for neighbour in self.neighbours(pixel) {
                    grown.has[neighbour] = true;
                }
            }
        }
        grown
    }

    /// Lists the connected parts of the region, or of what lies outside it.
    pub fn components(&self, is_inside: bool) -> Vec<Vec<usize>> {
        let mut is_open = Vec::from_iter(self.has.iter().map(|&has| has == is_inside));
        let mut components = Vec::new();

        for start in 0..is_open.len() {
            if !std::mem::take(&mut is_open[start]) {
                continue;
            }

            let mut component = vec![start];
            let mut visited = 0;
            while let Some(&pixel) = component.get(visited) {
                let neighbours = self.neighbours(pixel);
                component.extend(neighbours.filter(|&it| std::mem::take(&mut is_open[it])));
                visited += 1;
            }
            components.push(component);
        }
        components
    }

    pub fn set(&mut self, pixels: &[usize], has: bool) {
        for &pixel in pixels {
            self.has[pixel] = has;
        }
    }

    /// The smallest window that holds the region, unless that is empty.
    pub fn bounds(&self) -> Option<Window> {
        let width = self.size[0];
        let first = [self.pixels().map(|it| it % width).min()?, self.pixels().next()? / width];
        let last = [self.pixels().map(|it| it % width).max()?, self.pixels().last()? / width];

        let size = [0, 1].map(|axis| last[axis] - first[axis] + 1);
        Some(Window { corner: first.map(|start| start as isize), size })
    }
}
