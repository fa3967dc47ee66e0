def check(m):
    assert m.lane_count() == m.LANE_COUNT, (m.LANE_COUNT, m.lane_count())
    assert m.lane_bytes() == m.LANE_BYTES, (m.LANE_BYTES, m.lane_bytes())
    assert m.engine_name() == m.ENGINE_NAME, (m.ENGINE_NAME, m.engine_name())
