<!-- For users.d. The gateways' user can add to the journal, and cannot alter, empty or drop it. -->
<clickhouse>
    <users>
        <pehra_gateway>
            <password from_env="GATEWAY_PASSWORD"/>
            <networks>
                <ip>::/0</ip>
            </networks>
            <profile>default</profile>
            <grants>
                <query>GRANT SELECT ON pehra.*</query>
                <query>GRANT INSERT ON pehra.pehra_journal</query>
                <query>GRANT INSERT ON pehra.candles</query>
                <!-- For the count of parts among the metrics. -->
                <query>GRANT SELECT ON system.parts</query>
                <!-- Only a replicated journal needs this. -->
                <query>GRANT SYSTEM SYNC REPLICA ON pehra.pehra_journal</query>
            </grants>
        </pehra_gateway>
    </users>
</clickhouse>
