#pragma once

constexpr int OFFSET = 7;
