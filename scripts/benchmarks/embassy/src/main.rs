//! An STM32F405 that passes a serial line's commands to its buses and its flash.
#![no_std]
#![no_main]

use embassy_futures::join::join;
use embassy_stm32::gpio::{Level, Output, Speed};
use embassy_stm32::{can, flash, i2c, rtc, spi, usart};
use embassy_time::Timer;

embassy_stm32::bind_interrupts!(struct Irqs {
    CAN1_TX => can::TxInterruptHandler<embassy_stm32::peripherals::CAN1>;
    CAN1_RX0 => can::Rx0InterruptHandler<embassy_stm32::peripherals::CAN1>;
    CAN1_RX1 => can::Rx1InterruptHandler<embassy_stm32::peripherals::CAN1>;
    CAN1_SCE => can::SceInterruptHandler<embassy_stm32::peripherals::CAN1>;
});

#[embassy_executor::main]
async fn main(_spawner: embassy_executor::Spawner) {
    let board = embassy_stm32::init(Default::default());
    let mut led = Output::new(board.PC4, Level::Low, Speed::Low);
    let mut line =
        usart::Uart::new_blocking(board.USART1, board.PA10, board.PA9, Default::default()).unwrap();
    let mut spi =
        spi::Spi::new_blocking(board.SPI1, board.PA5, board.PA7, board.PA6, Default::default());
    let mut i2c = i2c::I2c::new_blocking(board.I2C1, board.PB8, board.PB7, Default::default());
    let mut flash = flash::Flash::new_blocking(board.FLASH);
    let mut can = can::Can::new(board.CAN1, board.PA11, board.PA12, Irqs);
    let (_rtc, clock) = rtc::Rtc::new(board.RTC, Default::default());
    can.modify_config().set_bitrate(250_000);
    can.enable().await;
    let blink = async {
        loop {
            led.toggle();
            Timer::after_millis(500).await;
        }
    };
    let serve = async {
        let mut command = [0; 9];
        while line.blocking_read(&mut command).is_ok() {
            let [kind, data @ ..] = &mut command;
            match *kind {
                0 => _ = spi.blocking_transfer_in_place(data),
                1 => _ = i2c.blocking_write_read(data[0], &[data[1]], data),
                2 => _ = flash.blocking_erase(0x2_0000, 0x4_0000),
                3 => _ = flash.blocking_write(0x2_0000, data),
                4 => data[0] = clock.now().map_or(0, |now| now.second()),
                _ => {
                    can.write(&can::Frame::new_standard((*kind).into(), data).unwrap()).await;
                    data[0] = can.read().await.map_or(0, |reply| reply.frame.data()[0]);
                }
            }
            let _ = line.blocking_write(data);
        }
    };
    join(blink, serve).await;
}

#[panic_handler]
fn reset(_: &core::panic::PanicInfo) -> ! {
    cortex_m::peripheral::SCB::sys_reset()
}
