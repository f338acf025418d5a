//! Draws the Mandelbrot set, whose rows differ in cost: `cargo run --release --example mandelbrot`.

#![forbid(unsafe_code)]

use std::ops::Range;

const WIDTH: usize = 78;
const HEIGHT: usize = 31;
const MOST_STEPS: usize = 10_000;
const SHADES: &[u8] = b" .:-=+*%";
const INSIDE: u8 = b'#';

fn shade(x: f64, y: f64) -> u8 {
    let step = |&(re, im): &(f64, f64)| Some((re * re - im * im + x, 2.0 * re * im + y));
    let mut orbit = std::iter::successors(Some((x, y)), step).take(MOST_STEPS);
    let escape = orbit.position(|(re, im)| re * re + im * im > 4.0);
    escape.map_or(INSIDE, |steps| SHADES[(steps / 3).min(SHADES.len() - 1)])
}

fn main() {
    let mut picture = vec![0; WIDTH * HEIGHT];
    treadle::parallel_chunks_mut(&mut picture, WIDTH, |row, pixels| {
        let y = 2.4 * (row as f64 + 0.5) / HEIGHT as f64 - 1.2;
        for (column, pixel) in pixels.iter_mut().enumerate() {
            *pixel = shade(3.0 * column as f64 / WIDTH as f64 - 2.2, y);
        }
    });
    picture.chunks(WIDTH).for_each(|row| println!("{}", String::from_utf8_lossy(row)));

    let count =
        |range: Range<usize>| picture[range].iter().filter(|&&pixel| pixel == INSIDE).count();
    let inside = treadle::parallel_reduce(0..picture.len(), 256, 0, count, |a, b| a + b);
    let area = 3.0 * 2.4 * inside as f64 / picture.len() as f64;
    println!("Its area is about {area:.1}. Drawn with up to {} threads.", treadle::num_threads());
}
