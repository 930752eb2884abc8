//! The adapter for queues with one producer handle and one consumer handle.

/// Declares `$name<T>`, a [`Queue`](crate::workloads::queue::Queue) that gives each end away once.
#[macro_export]
macro_rules! ring_queue {
    (
        $(#[$doc:meta])*
        $name:ident($producer:ty, $consumer:ty),
        new: $new:expr,
        pop: |$popper:ident| $pop:expr $(,)?
    ) => {
        $(#[$doc])*
        pub struct $name<T>(
            std::sync::Mutex<Option<$producer>>,
            std::sync::Mutex<Option<$consumer>>,
        );

        impl<T: $crate::workloads::item::Item> $crate::workloads::queue::Queue for $name<T> {
            type Item = T;
            type Sender<'a> = $producer;
            type Receiver<'a> = $consumer;

            fn new(capacity: Option<usize>) -> Self {
                let (producer, consumer) = $new(capacity.expect("a bounded workload"));
                Self(Some(producer).into(), Some(consumer).into())
            }

            fn sender(&self) -> $producer {
                self.0.lock().unwrap().take().expect("one producer")
            }

            fn receiver(&self) -> $consumer {
                self.1.lock().unwrap().take().expect("one consumer")
            }

            #[inline(always)]
            fn try_send(producer: &mut $producer, item: T) -> bool {
                producer.push(item).is_ok()
            }

            #[inline(always)]
            fn try_recv($popper: &mut $consumer) -> Option<T> {
                $pop
            }
        }
    };
}
