//! An input topic that hears both latched and plain publishers.

use std::sync::Arc;
use std::time::Instant;

use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use r2r::{Node, QosProfile, WrappedTypesupport};

use crate::merge::{Merge, Route};

/// Two subscriptions to one topic, read as one.
pub struct Inbox<T> {
    subscriptions: [(Route, BoxStream<'static, T>); 2],
    merge: Merge<Arc<T>>,
    id: fn(&T) -> &str,
}

impl<T: WrappedTypesupport + PartialEq + Send + 'static> Inbox<T> {
    /// Subscribes to `topic`. A message replaces the earlier ones with the same `id`.
    pub fn new(node: &mut Node, topic: &str, id: fn(&T) -> &str) -> r2r::Result<Self> {
        // A burst waits in the middleware, however long it is.
        let live = QosProfile::default().reliable().keep_all().volatile();
        let latched = live.clone().transient_local();
        Ok(Self {
            subscriptions: [
                (Route::Latched, node.subscribe(topic, latched)?.boxed()),
                (Route::Live, node.subscribe(topic, live)?.boxed()),
            ],
            merge: Merge::default(),
            id,
        })
    }

    /// The messages to act on, in order.
    ///
    /// Call it after every spin. A spin adds one message to each of r2r's ten-slot queues, and a
    /// full queue drops messages.
    pub fn take(&mut self) -> Vec<Arc<T>> {
        let now = Instant::now();
        let mut messages = self.merge.release(now);
        for (route, subscription) in &mut self.subscriptions {
            while let Some(Some(message)) = subscription.next().now_or_never() {
                let id = (self.id)(&message).to_owned();
                messages.extend(self.merge.arrive(id, *route, Arc::new(message), now));
            }
        }
        messages
    }
}
