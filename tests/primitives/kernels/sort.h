// One step of a sort.
KERNEL {
    WS_GROUP(group);
    WS_SORT_MEMORY(memory);
#if HAS_VALUES
    SORT_PAIRS(group, memory, step, state, count, AS(TYPE, keys), AS(TYPE, spare_keys), values, spare_values);
#else
    SORT_KEYS(group, memory, step, state, count, AS(TYPE, keys), AS(TYPE, spare_keys));
#endif
}
