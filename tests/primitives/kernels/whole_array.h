// FUNCTION is a device-wide reduction or scan. `skip` can take the values off their alignment.
KERNEL {
    WS_GROUP(group);
    FUNCTION(group, op, state, AS(TYPE, values + skip), count, AS(TYPE, results));
}
