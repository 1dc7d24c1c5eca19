//! Checks that only a browser can run. `test_runtime.py` runs each of them, and `.ci/web` runs that.

#![cfg(target_family = "wasm")]

mod failures;
mod launches;
mod shaders;

use wasm_bindgen::prelude::*;

macro_rules! checks {
    ($($module:ident::$check:ident,)*) => {
        /// The name of each check.
        #[wasm_bindgen]
        pub fn names() -> Vec<String> {
            vec![$(stringify!($check).to_owned()),*]
        }

        /// Runs one check.
        #[wasm_bindgen]
        pub async fn run(name: String) -> Result<(), JsError> {
            std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
            let outcome = match name.as_str() {
                $(stringify!($check) => $module::$check().await,)*
                _ => Err(anyhow::anyhow!("there is no such check")),
            };
            outcome.map_err(|error| JsError::new(&format!("{error:#}")))
        }
    };
}

checks! {
    launches::work_takes_effect_in_order,
    launches::a_call_solves_its_sizes,
    launches::odd_sizes_come_back_whole,
    launches::many_launches_keep_their_params,
    launches::a_large_dispatch_is_folded,
    launches::tuning_and_replay_do_not_block,
    launches::a_launch_joins_the_callers_pass,
    launches::an_emitted_schedule_runs_at_its_shape,
    failures::a_refusal_leaves_the_gpu_usable,
    failures::a_rejected_shader_fails_every_download,
    failures::running_out_of_memory_is_an_error,
    failures::a_lost_device_is_an_error,
    shaders::every_kernel_launches,
    shaders::every_text_is_accepted,
    shaders::tuned_kernels_agree_with_the_core,
}
