-- The last step before the wire. A kill engaged before this is in the reply, and one after it lists the request.
require_generation(true)
local request_id, deadline, passenger, kills_seen = ARGV[3], tonumber(ARGV[4]), ARGV[5], ARGV[6]
if now > deadline then
  return 'null'
end
redis.call('HSET', prefix .. 'sending', request_id, passenger)
return kill_news(kills_seen)
