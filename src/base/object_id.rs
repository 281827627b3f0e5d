//! For `#[serde(with = ...)]`: an object id as hex in JSON, and as its bytes in binary formats.

use gix::ObjectId;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

pub fn serialize<S: Serializer>(id: &ObjectId, serializer: S) -> Result<S::Ok, S::Error> {
    if serializer.is_human_readable() {
        serializer.collect_str(id)
    } else {
        serializer.serialize_bytes(id.as_bytes())
    }
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectId, D::Error> {
    if deserializer.is_human_readable() {
        ObjectId::from_hex(String::deserialize(deserializer)?.as_bytes()).map_err(D::Error::custom)
    } else {
        ObjectId::try_from(<&[u8]>::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

/// An object id that serde can handle inside another type, such as an `Option`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, Deserialize)]
#[serde(transparent)]
pub struct Id(#[serde(with = "self")] pub ObjectId);
