//! Streams and events. There is no default stream.

use std::ffi::c_uint;

use tercet_double_support::{Handle, Out, require};

exports! {
    fn hipStreamCreateWithFlags(driver, stream: Out<'_, Handle>, flags: c_uint) {
        require(flags <= 1, "unknown flags")?;
        stream.set(driver.gpu()?.streams.create())
    }

    fn hipStreamDestroy(driver, stream: Handle) {
        driver.gpu()?.streams.destroy(stream)
    }

    fn hipStreamSynchronize(driver, stream: Handle) {
        driver.gpu()?.wait_for_stream(stream)
    }

    fn hipStreamWaitEvent(driver, stream: Handle, event: Handle, flags: c_uint) {
        require(flags == 0, "the flags must be 0")?;
        driver.gpu()?.hold_stream(stream, event)
    }

    fn hipEventCreateWithFlags(driver, event: Out<'_, Handle>, flags: c_uint) {
        require(flags <= 3, "unknown flags")?;
        event.set(driver.gpu()?.create_event())
    }

    fn hipEventRecord(driver, event: Handle, stream: Handle) {
        driver.gpu()?.record_event(event, stream)
    }

    fn hipEventQuery(driver, event: Handle) {
        driver.gpu()?.query_event(event)
    }

    fn hipEventSynchronize(driver, event: Handle) {
        driver.gpu()?.wait_for_event(event)
    }
}
