//! Random loop nests, at awkward shapes, under random schedules. `CERA_SCHEDULE_SEEDS` sets which.

use crate::nests;

#[test]
fn random_nests_keep_their_bits() {
    let (mut kernels, mut compared, mut staged) = (0, 0, 0);
    for seed in nests::seeds(24) {
        println!("seed {seed}");
        let (case, scheduler, schedules) = nests::draw(seed);
        case.compare(&scheduler, &schedules);
        kernels += 1;
        compared += schedules.len();
        staged += schedules.iter().filter(|it| it.to_string().contains("staged")).count();
    }
    println!("{compared} schedules of {kernels} kernels, {staged} of them staged");
    assert!(compared >= 2 * kernels && staged >= kernels / 8);
}
