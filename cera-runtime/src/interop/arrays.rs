//! Tensors to and from ndarray's arrays.

use bytemuck::Pod;
use ndarray::{ArrayD, ArrayRef, Dimension};

use crate::error::Place;
use crate::{Gpu, Result, Tensor};

impl Gpu {
    /// A new tensor with the shape and the elements of `array`, whatever its strides.
    ///
    /// ```
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// let array = cera_runtime::ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let tensor = gpu.upload_array(&array.t())?;
    /// assert_eq!(gpu.download(&tensor)?, [1, 4, 2, 5, 3, 6]);
    /// assert_eq!(gpu.download_array(&tensor)?, array.t().into_dyn());
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn upload_array<T: Pod, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Result<Tensor<T>> {
        let standard = array.as_standard_layout();
        self.tensor(standard.as_slice().expect("this layout is a slice"), array.shape())
    }

    /// As [`download`](Self::download), with the shape of `tensor`.
    #[cfg(not(target_family = "wasm"))]
    pub fn download_array<T: Pod>(&self, tensor: &Tensor<T>) -> Result<ArrayD<T>> {
        shaped(tensor.shape(), self.download(tensor)?)
    }

    /// As [`download_async`](Self::download_async), with the shape of `tensor`.
    pub fn download_array_async<T: Pod>(
        &self,
        tensor: &Tensor<T>,
    ) -> impl Future<Output = Result<ArrayD<T>>> + use<T> {
        let (shape, elements) = (tensor.shape().to_vec(), self.download_async(tensor));
        async move { shaped(&shape, elements.await?) }
    }
}

/// Only an empty tensor can have axes that ndarray finds too long.
fn shaped<T>(shape: &[usize], elements: Vec<T>) -> Result<ArrayD<T>> {
    ArrayD::from_shape_vec(shape, elements).or_else(|_| {
        let place = Place { subject: "download_array", name: "the tensor" };
        place.wrong_kind(format!("{shape:?}"), "a shape that ndarray can count")
    })
}
