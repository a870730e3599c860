//! Streams and events. There is no default stream.

use std::ffi::c_uint;

use tercet_double_support::{Handle, Out, require};

exports! {
    fn cuStreamCreate(driver, stream: Out<'_, Handle>, flags: c_uint) {
        require(flags <= 1, "unknown flags")?;
        stream.set(driver.gpu()?.streams.create())
    }

    fn cuStreamDestroy_v2(driver, stream: Handle) {
        driver.gpu()?.streams.destroy(stream)
    }

    fn cuStreamSynchronize(driver, stream: Handle) {
        driver.gpu()?.wait_for_stream(stream)
    }

    fn cuStreamWaitEvent(driver, stream: Handle, event: Handle, flags: c_uint) {
        require(flags == 0, "the flags must be 0")?;
        driver.gpu()?.hold_stream(stream, event)
    }

    fn cuEventCreate(driver, event: Out<'_, Handle>, flags: c_uint) {
        require(flags <= 3, "unknown flags")?;
        event.set(driver.gpu()?.create_event())
    }

    fn cuEventRecord(driver, event: Handle, stream: Handle) {
        driver.gpu()?.record_event(event, stream)
    }

    fn cuEventQuery(driver, event: Handle) {
        driver.gpu()?.query_event(event)
    }

    fn cuEventSynchronize(driver, event: Handle) {
        driver.gpu()?.wait_for_event(event)
    }
}
