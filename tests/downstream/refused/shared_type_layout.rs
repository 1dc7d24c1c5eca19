use cera_runtime::bytemuck::{Pod, Zeroable};
use cera_runtime::kernel;

macro_rules! plain {
    ($name:ident { $($field:ident: $ty:ty),* }) => {
        #[derive(Clone, Copy)]
        #[repr(C)]
        struct $name { $($field: $ty),* }
        unsafe impl Zeroable for $name {}
        unsafe impl Pod for $name {}
    };
}

plain!(TooLong { place: [f32; 4], mass: f32 });
plain!(Swapped { mass: f32, place: [f32; 3] });
plain!(Integer { place: [f32; 3], mass: u32 });

#[kernel("points.wgsl", types(Point = TooLong))]
struct A;

#[kernel("points.wgsl", types(Point = Swapped))]
struct B;

#[kernel("points.wgsl", types(Point = Integer))]
struct C;

fn main() {}
