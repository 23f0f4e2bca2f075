-- Frees a key whose hold never reached the queue.
require_generation()
local client, key_digest, hold = unpack(ARGV, 3, 5)
local key = prefix .. 'key:' .. client .. ' ' .. key_digest
if redis.call('HGET', key, 'hold') == hold then redis.call('HDEL', key, 'hold') end
redis.call('ZREM', prefix .. 'held:' .. client, hold)
return 'true'
