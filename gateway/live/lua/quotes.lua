-- Processes take turns to read the quotes that any of them wants, and share what they read.
require_generation()
local wanted, batches, turn = prefix .. 'wanted', prefix .. 'quotes', prefix .. 'quote_turn'
local seen, batch, gap, want_life = ARGV[3], ARGV[4], ARGV[5], tonumber(ARGV[6])
for i = 7, #ARGV do
  redis.call('ZADD', wanted, now + want_life, ARGV[i])
end
local names = 'null'
if batch ~= '' then
  redis.call('ZADD', batches, redis.call('INCR', prefix .. 'quote_count'), batch)
  redis.call('ZREMRANGEBYRANK', batches, 0, -9)
  redis.call('SET', turn, 1, 'PX', gap)
else
  redis.call('ZREMRANGEBYSCORE', wanted, '-inf', now)
  if redis.call('EXISTS', wanted) == 1 and redis.call('SET', turn, 1, 'NX', 'PX', gap) then
    names = cjson.encode(redis.call('ZRANGE', wanted, 0, -1))
  end
end
return '{"count":' .. (redis.call('GET', prefix .. 'quote_count') or 0) .. ',"to_read":' .. names
  .. ',"batches":' .. list(redis.call('ZRANGEBYSCORE', batches, '(' .. seen, '+inf')) .. '}'
