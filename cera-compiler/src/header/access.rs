//! The spellings of a binding's access.

use cera_contract::Access;

use super::cursor::Cursor;

/// Reads an access word.
pub(super) fn read(cursor: &mut Cursor<'_>) -> Option<Access> {
    cursor.attempt(|cursor| {
        let both = [
            "read - write",
            "read_write",
            "read / write",
            "read + write",
            "read & write",
            "read and write",
            "read , write",
            "read write",
            "read – write",
            "read - modify - write",
            "readwrite",
            "rw",
            "r / w",
            "inout",
            "in / out",
            "in - out",
        ];
        let access = if cursor.eat_any(&both) {
            Access::ReadWrite
        } else if cursor.eat_any(&[
            "read - only",
            "read only",
            "read_only",
            "readonly",
            "ro",
            "read",
        ]) {
            Access::Read
        } else if cursor.eat_any(&[
            "write - only",
            "write only",
            "write_only",
            "writeonly",
            "wo",
            "write",
        ]) {
            Access::Write
        } else {
            return None;
        };
        // "read back by the host" is said of an output.
        (!cursor.sees(&["back", "- back", "by"])).then_some(access)
    })
}
