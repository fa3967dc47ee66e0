"""Drops a ball on the ground, and hears of the contact in Python."""

import box2d as b2


class Announcer(b2.b2ContactListener):
    def BeginContact(self, contact: b2.b2Contact | None) -> None:
        print("contact, touching:", contact is not None and contact.IsTouching())


world = b2.b2World(b2.b2Vec2(0, -10))
world.SetContactListener(Announcer())

slab = b2.b2PolygonShape()
slab.SetAsBox(10, 1)
world.CreateBody(b2.b2BodyDef()).CreateFixture(slab, 0)

definition = b2.b2BodyDef()
definition.type = b2.b2_dynamicBody
definition.position.y = 6
circle = b2.b2CircleShape()
circle.m_radius = 0.5
ball = world.CreateBody(definition)
ball.CreateFixture(circle, 1)

for step in range(1, 121):
    world.Step(1 / 60, 6, 2)
    if step % 40 == 0:
        print(f"step {step}: height {ball.GetPosition().y:.1f}")
