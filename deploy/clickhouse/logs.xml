<!-- For config.d. By default ClickHouse keeps a trace of every insert, and the terms of every search, for ever. -->
<clickhouse>
    <logger>
        <level>warning</level>
    </logger>
    <query_log remove="remove"/>
    <query_metric_log remove="remove"/>
    <processors_profile_log remove="remove"/>
    <part_log remove="remove"/>
    <text_log remove="remove"/>
    <trace_log remove="remove"/>
</clickhouse>
