use crate::{Folder, field, number};

/// An atom's energy in an endless face-centred cubic crystal, under the tilted potential.
fn crystal_energy(density: f64) -> f64 {
    let law = |r: f64| 4.0 * (r.powi(-12) - r.powi(-6));
    let slope = (law(2.5 + 1e-6) - law(2.5 - 1e-6)) / 2e-6;
    let sites = (0..9 * 9 * 9).map(|at: i32| [at % 9 - 4, at / 9 % 9 - 4, at / 81 - 4]);
    (sites.filter(|[x, y, z]| (x + y + z) % 2 == 0))
        .map(|[x, y, z]| f64::from(x * x + y * y + z * z).sqrt() * (4.0 / density).cbrt() / 2.0)
        .filter(|&r| r > 0.0 && r < 2.5)
        .map(|r| (law(r) - law(2.5) - (r - 2.5) * slope) / 2.0)
        .sum()
}

#[test]
fn a_crystal_melts_and_keeps_its_energy() {
    let folder = Folder::new("md-energy");
    // With four cells a side, an atom's lists leave some out.
    let device = folder.fastest();
    let output = folder.succeed(&format!("md --size 6 --steps 30 --device {device}"));
    assert!(output.contains("864 atoms in 64 cells"), "{output}");
    let [kinetic, potential] = ["kinetic", "potential"].map(|label| {
        let line = output.lines().find(|line| line.starts_with(label)).unwrap();
        let last = number(line.split_once(" to").unwrap().1, "");
        (number(&output, label), last)
    });
    assert!(
        (potential.0 - crystal_energy(0.8442)).abs() < 1e-4,
        "{output}"
    );
    let (lost, gained) = (kinetic.0 - kinetic.1, potential.1 - potential.0);
    assert!(lost > 0.5 && (lost - gained).abs() < 3e-3, "{output}");
}

#[test]
fn every_device_moves_the_atoms_to_the_same_bits() {
    let folder = Folder::new("md-devices");
    let checksum = |device: &str, steps: u32| {
        let options = "--size 3 --density 0.25 --temperature 9";
        let output = folder.succeed(&format!("md {options} --steps {steps} --device {device}"));
        field(&output, "checksum").to_owned()
    };
    let on_host = checksum("host", 8);
    assert_ne!(checksum("host", 7), on_host);
    for device in folder.devices() {
        assert_eq!(checksum(&device, 8), on_host, "{device}");
    }
}

#[test]
fn a_dense_crystal_fits_the_narrowest_cells() {
    let folder = Folder::new("md-dense");
    let device = folder.fastest();
    folder.succeed(&format!(
        "md --size 14 --density 0.95 --steps 1 --device {device}"
    ));
}

#[test]
fn a_bad_setting_is_named() {
    let folder = Folder::new("md-bad");
    folder.fail("md --device host --size 4", "a --size of 5 or more");
    folder.fail("md --device host --density 9", "from 0.01 to 1.2");
    for dt in ["0.1", "1e30"] {
        let command = format!("md --device host --size 3 --density 0.25 --dt {dt}");
        folder.fail(&command, "use a smaller --dt");
    }
}

#[test]
fn a_long_run_shows_its_progress() {
    let line = Folder::new("md-progress").progress("md --size 3 --density 0.25 --steps 99999");
    assert!(line.contains(" of 99999: energy "), "{line}");
}
