<!-- Embedded ClickHouse's own settings. None of them bears on durability. -->
<clickhouse>
    <!-- Each of these may otherwise grow to gigabytes. The kernel caches the files themselves. -->
    <mark_cache_size>16777216</mark_cache_size>
    <index_mark_cache_size>16777216</index_mark_cache_size>
    <primary_index_cache_size>16777216</primary_index_cache_size>
    <statistics_cache_size>8388608</statistics_cache_size>
    <query_condition_cache_size>8388608</query_condition_cache_size>
    <columns_cache_size>0</columns_cache_size>

    <!-- Dead parts are otherwise removed by up to 128 threads, which then stay. -->
    <max_parts_cleaning_thread_pool_size>2</max_parts_cleaning_thread_pool_size>
    <max_active_parts_loading_thread_pool_size>4</max_active_parts_loading_thread_pool_size>
    <max_outdated_parts_loading_thread_pool_size>2</max_outdated_parts_loading_thread_pool_size>
    <max_thread_pool_free_size>8</max_thread_pool_free_size>

    <jemalloc_merge_tree_arenas>0</jemalloc_merge_tree_arenas>
</clickhouse>
