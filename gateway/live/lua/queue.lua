-- Holds a waiting cancel's place in the rate window, or with no life gives it up.
require_generation()
local key, place, life = prefix .. 'rate:' .. ARGV[3], ARGV[4], tonumber(ARGV[5])
if life > 0 then rate_take(key, place, now, now + life) else rate_give_back(key, place) end
return 'true'
