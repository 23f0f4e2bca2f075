CREATE TABLE default.pehra_journal
(
    `at` DateTime64(6, 'UTC') CODEC(Delta(8), LZ4),
    `writer` LowCardinality(String),
    `seq` UInt64 CODEC(Delta(8), LZ4),
    `kind` LowCardinality(String),
    `client_id` String,
    `order_id` String,
    `decision_id` String,
    `verdict` LowCardinality(String),
    `symbol` String,
    `algo_id` String,
    `strategy_id` String,
    `codes` Array(String),
    `refs` Array(String),
    `body` String CODEC(ZSTD(1)),
    `hash` String,
    INDEX by_seq seq TYPE minmax GRANULARITY 1,
    INDEX by_order order_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_decision decision_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_ref refs TYPE bloom_filter(0.001) GRANULARITY 1
)
ENGINE = MergeTree
PARTITION BY toYYYYMM(at)
ORDER BY (at, writer, seq)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, non_replicated_deduplication_window = 0, group_fsync_before_insert_finish = 0, min_bytes_for_full_part_storage = 10485760, min_parts_to_merge_at_once = 20, old_parts_lifetime = 4, cleanup_delay_period = 1, max_cleanup_delay_period = 5, cleanup_delay_period_random_add = 1, index_granularity = 2048, merge_max_block_size = 1024, auto_statistics_types = '', default_compression_codec = 'LZ4'
