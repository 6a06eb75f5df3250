//! Lays out rectangles whose areas are in proportion to sizes, and as square as can be.
//!
//! This is the squarified layout of Bruls, Huizing and van Wijk.

use serde::Serialize;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rectangle {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

/// `sizes` are positive, and look best from the largest down.
pub fn layout(sizes: &[u64], mut free: Rectangle) -> Vec<Rectangle> {
    let scale = free.width * free.height / sizes.iter().sum::<u64>() as f64;
    let areas: Vec<_> = sizes.iter().map(|&size| size as f64 * scale).collect();
    let (mut tiles, mut rest) = (Vec::new(), &areas[..]);
    while !rest.is_empty() {
        let side = free.width.min(free.height);
        let is_worse =
            |&count: &usize| worst_ratio(&rest[..=count], side) > worst_ratio(&rest[..count], side);
        let (strip, later) = rest.split_at((1..rest.len()).find(is_worse).unwrap_or(rest.len()));
        let (thickness, mut along) = (strip.iter().sum::<f64>() / side, 0.0);
        let is_column = free.width >= free.height;
        for length in strip.iter().map(|area| area / thickness) {
            tiles.push(match is_column {
                true => Rectangle { y: free.y + along, width: thickness, height: length, ..free },
                false => Rectangle { x: free.x + along, width: length, height: thickness, ..free },
            });
            along += length;
        }
        free = match is_column {
            true => Rectangle { x: free.x + thickness, width: free.width - thickness, ..free },
            false => Rectangle { y: free.y + thickness, height: free.height - thickness, ..free },
        };
        rest = later;
    }
    tiles
}

/// Of the long side to the short one, among tiles that share a strip along `side`.
fn worst_ratio(areas: &[f64], side: f64) -> f64 {
    let square = (areas.iter().sum::<f64>() / side).powi(2);
    areas.iter().map(|area| (area / square).max(square / area)).fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_fill_the_area_in_proportion_and_do_not_overlap() {
        let sizes = [6, 6, 4, 3, 2, 2, 1];
        let tiles = layout(&sizes, Rectangle { x: 0.0, y: 0.0, width: 6.0, height: 4.0 });
        for (index, (tile, size)) in tiles.iter().zip(sizes).enumerate() {
            assert!((tile.width * tile.height - size as f64).abs() < 1e-9);
            assert!(tile.x + tile.width < 6.0 + 1e-9 && tile.y + tile.height < 4.0 + 1e-9);
            assert!(tile.width.max(tile.height) < 3.0 * tile.width.min(tile.height));
            let (x, y) = (tile.x + tile.width / 2.0, tile.y + tile.height / 2.0);
            let holds = |it: &Rectangle| {
                (it.x..it.x + it.width).contains(&x) && (it.y..it.y + it.height).contains(&y)
            };
            assert_eq!(tiles.iter().position(holds), Some(index));
        }
    }
}
