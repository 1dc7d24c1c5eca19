//! Audio kernels and pipelines on cera's typed launchers.
