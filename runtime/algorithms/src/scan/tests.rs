use super::*;

#[test]
fn a_scan_gets_past_groups_that_never_run_with_the_same_bits() -> Result<()> {
    for device in Device::all() {
        let queue = Queue::on(&device)?;
        let tile = if is_cpu(&queue) {
            RUN
        } else {
            GROUP * terms::<f32>()
        };
        let x = Buffer::from_fn(4 * tile + 1, |i| 1.0 / (i % 97 + 1) as f32);
        let scan = Scan {
            identity: 0.0,
            combine: |a, b| a + b,
            is_inclusive: true,
        };
        let [whole, rest] = [0, 3].map(|skipped| {
            let mut y = Buffer::filled(x.len(), -1.0);
            x.par_iter(&queue)
                .scan(&mut y, scan, skipped)
                .and_then(|_| y.to_vec())
                .unwrap()
        });
        assert!(rest[..3 * tile].iter().all(|&it| it == -1.0), "on {device}");
        assert!(rest[3 * tile..] == whole[3 * tile..], "on {device}");
        let exact: f64 = x.as_slice()?.iter().map(|&it| f64::from(it)).sum();
        assert!(
            (f64::from(whole[4 * tile]) / exact - 1.0).abs() < 1e-3,
            "on {device}"
        );
    }
    Ok(())
}
