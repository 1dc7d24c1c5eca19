//! The kernels. Those with a `W` take weights of any type.

use cera_runtime::kernel;

#[kernel("embed.wgsl")]
pub struct Embed<W>;
#[kernel("project.wgsl")]
pub struct Project<W>;
#[kernel("rope.wgsl")]
pub struct Rope;
#[kernel("attend.wgsl")]
pub struct Attend;
#[kernel("add_product.wgsl")]
pub struct AddProduct<W>;
#[kernel("swiglu.wgsl")]
pub struct Swiglu<W>;
#[kernel("pick.wgsl")]
pub struct Pick;
