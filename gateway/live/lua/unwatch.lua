-- Stops reconciling an account that is still idle. Its book then counts as stale until it is read again.
require_generation()
local me, client, version, idle = ARGV[3], ARGV[4], ARGV[5], tonumber(ARGV[6])
local called_at = tonumber(redis.call('HGET', prefix .. 'meta:' .. client, 'called_at') or 0)
if redis.call('HGET', prefix .. 'watched', client) ~= me or not has_version(client, version) or now - called_at < idle then
  return 'false'
end
redis.call('HDEL', prefix .. 'watched', client)
redis.call('HSET', prefix .. 'meta:' .. client, 'synced_at', 0)
return 'true'
