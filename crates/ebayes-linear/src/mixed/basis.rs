//! Orthonormal bases, which free the fit from the units and offsets of the data.

use ebayes_numeric::dot;

/// A column counts as a combination of the earlier ones if they leave less than this share of its length.
const DEPENDENT: f64 = 1e-11;

/// The thin factorisation X = QR, grown a column at a time by Gram-Schmidt.
#[derive(Default)]
pub(super) struct Basis {
    pub(super) columns: Vec<Vec<f64>>,
    /// The columns of R, each down to its diagonal.
    triangle: Vec<Vec<f64>>,
}

impl Basis {
    /// Appends a column to X. Returns false, and changes nothing, if it depends on the earlier ones.
    #[must_use]
    pub(super) fn push(&mut self, mut column: Vec<f64>) -> bool {
        let size = column.iter().fold(f64::MIN_POSITIVE, |size, value| value.abs().max(size));
        column.iter_mut().for_each(|value| *value /= size);
        let original_length = dot(&column, &column).sqrt();
        let mut length = original_length;
        let mut coordinates = vec![0.0; self.columns.len()];
        // A second pass restores orthogonality if the first cancelled much of the column.
        for _ in 0..2 {
            for (unit, coordinate) in self.columns.iter().zip(&mut coordinates) {
                let along = dot(unit, &column);
                column.iter_mut().zip(unit).for_each(|(value, unit)| *value -= along * unit);
                *coordinate += along * size;
            }
            length = dot(&column, &column).sqrt();
            if length > 0.5 * original_length {
                break;
            }
        }
        let independent = length > DEPENDENT * original_length;
        if independent {
            column.iter_mut().for_each(|value| *value /= length);
            coordinates.push(length * size);
            self.columns.push(column);
            self.triangle.push(coordinates);
        }
        independent
    }

    /// Column `index` of R, down to its diagonal.
    pub(super) fn coordinates(&self, index: usize) -> &[f64] {
        &self.triangle[index]
    }

    /// Turns coefficients on the first columns of Q into coefficients on those of X.
    pub(super) fn to_original(&self, mut coefficients: Vec<f64>) -> Vec<f64> {
        for (j, column) in self.triangle[..coefficients.len()].iter().enumerate().rev() {
            let solved = coefficients[j] / column[j];
            coefficients[j] = solved;
            coefficients[..j].iter_mut().zip(column).for_each(|(value, entry)| *value -= solved * entry);
        }
        coefficients
    }
}
