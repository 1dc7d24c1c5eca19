//! The bytes of glam's and mint's types, which need not be [`Pod`] themselves.

use bytemuck::{Pod, Zeroable};

/// A vector or a matrix, as plain data.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Raw<T>(pub T);

#[cfg(feature = "glam")]
macro_rules! plain {
    ($($ty:ty = $array:ty),* $(,)?) => {$(
        const _: () = assert!(size_of::<$ty>() == size_of::<$array>());
        // SAFETY: its library documents it as `repr(C)` numbers, and its size leaves no gap.
        unsafe impl Zeroable for Raw<$ty> {}
        // SAFETY: as above.
        unsafe impl Pod for Raw<$ty> {}
    )*};
}

#[cfg(feature = "glam")]
plain!(
    glam::Vec2 = [f32; 2],
    glam::Vec3 = [f32; 3],
    glam::Vec4 = [f32; 4],
    glam::IVec2 = [i32; 2],
    glam::IVec3 = [i32; 3],
    glam::IVec4 = [i32; 4],
    glam::UVec2 = [u32; 2],
    glam::UVec3 = [u32; 3],
    glam::UVec4 = [u32; 4],
    glam::Mat2 = [f32; 4],
    // The fourth lane of each column is a field too, or part of a SIMD register.
    glam::Mat3A = [f32; 12],
    glam::Mat4 = [f32; 16],
);

#[cfg(feature = "mint")]
macro_rules! generic {
    ($($name:ident),*) => {$(
        // SAFETY: it is `repr(C)`, and all its fields are `T` or vectors of `T`.
        unsafe impl<T: Pod> Zeroable for Raw<mint::$name<T>> {}
        // SAFETY: as above.
        unsafe impl<T: Pod> Pod for Raw<mint::$name<T>> {}
    )*};
}

#[cfg(feature = "mint")]
generic!(
    Vector2,
    Vector3,
    Vector4,
    ColumnMatrix2,
    ColumnMatrix2x3,
    ColumnMatrix2x4,
    ColumnMatrix4x2,
    ColumnMatrix4x3,
    ColumnMatrix4
);
