-- The right to rebuild. It dies with a flush or a restart, so a rebuild that one cut across is never published.
local lease, action, life = ARGV[1] .. 'rebuilding', ARGV[4], ARGV[5]
local run_id = server_fact('server', 'run_id')
local holder = ARGV[3] .. ' ' .. run_id
if action == 'take' then
  if redis.call('HGET', marker, 'run_id') == run_id then
    return 'false'
  end
  return redis.call('SET', lease, holder, 'NX', 'PX', life) and 'true' or 'false'
end
if redis.call('GET', lease) ~= holder then
  return 'false'
end
if action == 'renew' then
  redis.call('PEXPIRE', lease, life)
  return 'true'
end
if action == 'publish' then
  redis.call('HSET', marker, 'number', ARGV[2], 'run_id', run_id)
end
redis.call('DEL', lease)
return 'true'
